# Tests and benchmarks. The tags of the chosen tests decide what is built; see docs/dev/testing.md.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
JOBS = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: unit-tests check test test-long bench

unit-tests: $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(filter-out %/main.o,$(LOADER_OBJECTS))
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LOADER_LIBS) -lcmocka

# Each of these takes the arguments of tests/run. Choosing tests takes Python, which `build` has.
define set_up_tests
$(Q)scripts/setup.sh build test
$(Q)lists=$$(tests/run --packages $(1)) && scripts/setup.sh $$lists
endef

define build_and_run_tests
+$(Q)targets=$$(tests/run --needs $(1)) && $(MAKE) $(if $(V),,-s) --no-print-directory $(JOBS) $$targets
$(Q)BUILD=$(abspath $(BUILD)) tests/run $(1)
endef

check: ## run the quick tests, which need neither root nor an interpreter
	$(call build_and_run_tests,--suite check $(TESTS))

# Whoever names tests or groups wants all of those, whichever suite they are in.
CHOSEN_TESTS = $(if $(TESTS)$(ON),$(TESTS),--suite core)

test: ## set up, build and run the core tests; or those of TESTS=FILE and ON=GROUP
	$(call set_up_tests,$(CHOSEN_TESTS))
	$(call build_and_run_tests,$(CHOSEN_TESTS))

test-long: ## run all the other tests: more interpreters, kernels, sanitizers, a browser
	$(call set_up_tests,--suite long $(TESTS))
	$(call build_and_run_tests,--suite long $(TESTS))

.PHONY: test-memray
test-memray: all cpython-3.13 ## compare `allocs --peak` with memray
	$(Q)python=$$(scripts/conda-env.sh python=3.13 numpy memray)/bin/python3 && \
		$$python tests/support/memray_peak.py $(BUILD)/evalsnoop $$python $(BUILD)/cpython-3.13/bin/python3

LINT_STEPS += lint-tests
.PHONY: lint-tests
lint-tests:
	$(call say,LINT,failures that a test would ignore)
	$(Q)set -e; status=0; for file in $(call sources,'tests/*.bats' 'tests/*.bash'); do \
		tree=$$(shfmt -ln bats --to-json <$$file); \
		found=$$(printf '%s' "$$tree" | jq -r --arg file $$file -f tests/support/ignored_failures.jq); \
		[ -z "$$found" ] || { echo "$$found" >&2; status=1; }; done; exit $$status

bench: ## measure overhead, beside the peers; BENCHES=costs runs just that
	$(Q)scripts/setup.sh build test test-long bench
	$(Q)$(MAKE) --no-print-directory $(JOBS) all interpreters micropython-settrace \
		stock-3.11 stock-3.14 stock-3.14t $(if $(findstring optimised/,$(ON)),twins-optimised)
	$(Q)failed=0; for name in $(BENCHES); do \
		BUILD=$(abspath $(BUILD)) python3 tests/bench/bench_$$name.py || failed=1; done; exit $$failed

BENCHES ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
