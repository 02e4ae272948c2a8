# The tests on arm64, in a virtual machine; see docs/arm64.md. The cross build is in arch.mk.
.PHONY: cross-check test-arm64

ARM64_BUILD = $(if $(CROSS),$(BUILD),$(BUILD)/arm64)
MAKE_ARM64 = $(Q)$(MAKE) --no-print-directory ARCH=arm64 BUILD=$(ARM64_BUILD)

cross-check: ## compile the loader, the BPF programs, the agent and the runtime for arm64
	$(Q)scripts/setup.sh build arm64
	+$(MAKE_ARM64) all library

# The first guest runs all the chosen tests on the main groups. The later versions differ from those
# chiefly in their stubs and layouts, and get the tests of these.
ARM64_MAIN = unit once cpython-3.13 stock-3.11
ARM64_LATER = stock-3.12 stock-3.13 stock-3.14 stock-3.14t
ARM64_GROUPS = $(or $(ON),$(ARM64_MAIN) $(if $(TESTS),,$(ARM64_LATER)))
ARM64_STUB_TESTS = tests/e2e/counting/together.bats tests/e2e/agent/inject.bats

# in_guest GROUPS, ARGUMENTS OF tests/run
in_guest = tests/support/arm64/run.sh env ON='$(1)' tests/support/arm64/suite.sh $(ARM64_BUILD) $(2) </dev/null

test-arm64: ## run the chief tests on arm64, under QEMU; takes TESTS and ON
	$(Q)scripts/setup.sh build test arm64 test-arm64
	+$(MAKE_ARM64) $(JOBS) all $(if $(filter unit,$(ARM64_GROUPS)),unit-tests) \
		$(filter cpython-% micropython,$(ARM64_GROUPS))
	$(Q)set -e; for version in $(patsubst stock-%,%,$(filter stock-%,$(ARM64_GROUPS))); do \
		CONDA_SUBDIR=linux-aarch64 tests/support/make-stock.sh $$version; done
ifneq ($(TESTS)$(ON),)
	$(Q)$(call in_guest,$(ARM64_GROUPS),$(or $(TESTS),--suite arm64))
else
	$(Q)$(call in_guest,$(ARM64_MAIN),--suite arm64)
	$(Q)$(call in_guest,once $(ARM64_LATER),--suite arm64 $(ARM64_STUB_TESTS) \
		tests/e2e/dump/dump.bats tests/e2e/profile/profile.bats)
	$(Q)GUEST_KERNEL=kernel-16k GUEST_CPU=max,pauth-impdef=on,sve=off \
		$(call in_guest,once stock-3.11,--suite arm64 $(ARM64_STUB_TESTS) \
		tests/arm64/processor.bats tests/e2e/processes/endings.bats)
endif
