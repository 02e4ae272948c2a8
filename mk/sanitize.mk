# The loader under AddressSanitizer and UndefinedBehaviorSanitizer, and the fuzzers. They share one
# set of objects, which a second make builds in a folder of its own.
SANITIZED := $(BUILD)/sanitized
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all
FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60

.PHONY: sanitized instrumented test-sanitized fuzz

# On kernels with vm.mmap_rnd_bits=32, a PIE can land where clang 14's ASan keeps its heap.
sanitized:
	$(Q)$(MAKE) --no-print-directory BUILD=$(SANITIZED) CC=$(CLANG) CFLAGS='$(SANITIZER_FLAGS)' \
		LDFLAGS=-no-pie instrumented

instrumented: all unit-tests $(FUZZERS:%=$(BUILD)/fuzz/%)

# The functions of tests/fuzz come first, and so take the place of the loader's.
$(BUILD)/fuzz/%: $(addprefix $(BUILD)/objects/tests/fuzz/,%_fuzz.o fuzz.o fakes.o) \
		$(filter-out %/main.o,$(LOADER_OBJECTS))
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -Wl,--allow-multiple-definition $(FUZZ_LINK_FLAGS) \
		-o $@ $(filter $(BUILD)/objects/tests/%,$^) $(filter-out $(BUILD)/objects/tests/%,$^) $(LOADER_LIBS)

$(BUILD)/fuzz/heap: $(BUILD)/objects/tests/fuzz/damage.o
$(BUILD)/fuzz/heap: FUZZ_LINK_FLAGS = -Wl,--wrap=es_memory_cache_read
$(BUILD)/fuzz/service $(BUILD)/fuzz/prepare: $(BUILD)/objects/tests/fuzz/files.o
$(BUILD)/fuzz/tables: $(BUILD)/objects/probes/cpython/common/line_table.o

test-sanitized: ## run all of the loader's tests under ASan and UBSan; TESTS as for `make test`
	$(Q)scripts/setup.sh build test test-long
	$(call build_and_run_tests,--sanitized $(TESTS))

fuzz: ## run each fuzzer for FUZZ_SECONDS=60; FUZZERS=recording runs just that
	$(Q)scripts/setup.sh build test test-long
	$(Q)$(MAKE) --no-print-directory $(JOBS) sanitized
	$(Q)failed=0; for name in $(FUZZERS); do BUILD=$(abspath $(BUILD)) tests/fuzz/run $$name \
		$(SANITIZED)/corpus/$$name -max_total_time=$(FUZZ_SECONDS) || failed=1; done; exit $$failed
