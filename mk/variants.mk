# CPython 3.13 as people deploy it, and as its developers debug it. Each variant is a build folder of
# its own, with both twins and a link to the loader, so the tests and benchmarks run on it unchanged.
VARIANTS := optimised debug
optimised_FLAGS := --enable-optimizations --with-lto
debug_FLAGS := --with-pydebug
# finding.bats needs builds of other shapes.
VARIANT_TESTS := $(filter-out tests/e2e/processes/finding.bats,$(wildcard tests/e2e/*/*.bats))
SAMPLING_TESTS := tests/e2e/profile/profile.bats tests/e2e/profile/profile_native.bats

.PHONY: $(VARIANTS:%=twins-%) $(VARIANTS:%=test-%) test-cpython

$(VARIANTS:%=twins-%): twins-%: all
	$(BUILD_CPYTHON) 3.13 $(BUILD)/$*/cpython-3.13 $($*_FLAGS)
	$(BUILD_CPYTHON) --plain 3.13 $(BUILD)/$*/cpython-3.13-plain $($*_FLAGS)
	$(Q)ln -sf ../evalsnoop $(BUILD)/$*/evalsnoop

test-optimised: ## test the probe verbs and sampling on a PGO and LTO build of CPython
test-debug: ## the same on a debug build

$(VARIANTS:%=test-%): test-%:
	$(Q)scripts/setup.sh build test test-long
	$(Q)$(MAKE) --no-print-directory $(JOBS) twins-$* cpython-3.11
	$(Q)ln -sfn ../cpython-3.11 $(BUILD)/$*/cpython-3.11
	$(Q)BUILD=$(abspath $(BUILD))/$* ON=cpython-3.13 tests/run $(or $(TESTS),$(VARIANT_TESTS))
	$(Q)BUILD=$(abspath $(BUILD))/$* ON=once SAMPLED=probed tests/run -f 'every version' $(SAMPLING_TESTS)

test-cpython: ## compare the whole of CPython's test suite, traced, with the unpatched twin
	$(Q)scripts/setup.sh build test
	$(Q)$(MAKE) --no-print-directory $(JOBS) all cpython-3.13 cpython-3.13-plain
	$(Q)tests/support/whole-suite.sh $(BUILD) $(MODULES)

# Only its counts matter, so it is built without optimisation.
.PHONY: test-pystats
test-pystats: all cpython-3.13 ## compare opcodes --sites with a CPython built with --enable-pystats
	$(BUILD_CPYTHON) --plain 3.13 $(BUILD)/cpython-3.13-pystats --enable-pystats \
		--without-static-libpython --disable-test-modules --without-ensurepip 'OPT=-DNDEBUG -O0'
	$(Q)python3 tests/support/check_pystats.py $(BUILD)/evalsnoop \
		$(BUILD)/cpython-3.13/bin/python3 $(BUILD)/cpython-3.13-pystats/bin/python3

# For tests/e2e/processes/finding.bats: a probed build that is shared and compiled by clang.
# Only its shape matters there, and -O1 builds sooner.
.PHONY: $(CPYTHONS:=-shared)

$(CPYTHONS:=-shared): cpython-%-shared:
	$(Q)CC=$(CLANG) scripts/build-cpython.sh $* $(BUILD)/$@ --enable-shared \
		--without-static-libpython --disable-test-modules --without-ensurepip OPT='-DNDEBUG -O1'
