# Tests and benchmarks. Other files add what the tests need to TEST_NEEDS.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
TEST_NEEDS += all unit-tests
JOBS = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: unit-tests test bench

unit-tests: $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(filter-out %/main.o,$(LOADER_OBJECTS))
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LOADER_LIBS) -lcmocka

test: ## set up, build and run the tests; TESTS=tests/e2e/counting/calls.bats runs just those
	$(Q)scripts/setup.sh build test
	$(Q)$(MAKE) --no-print-directory $(JOBS) $(TEST_NEEDS)
	$(Q)BUILD=$(abspath $(BUILD)) tests/run $(TESTS)

bench: ## measure overhead, beside the peers; BENCHES=probes runs just that
	$(Q)scripts/setup.sh build test bench
	$(Q)$(MAKE) --no-print-directory $(JOBS) all interpreters micropython-settrace \
		$(if $(filter optimised,$(BENCHES)),twins-optimised)
	$(Q)failed=0; for name in $(BENCHES); do \
		BUILD=$(abspath $(BUILD)) python3 tests/bench/bench_$$name.py || failed=1; done; exit $$failed

BENCHES ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
