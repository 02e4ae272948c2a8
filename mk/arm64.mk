# The tests on arm64, in a virtual machine; see docs/arm64.md. The cross build is in arch.mk.
.PHONY: cross-check test-arm64

ARM64_BUILD = $(if $(CROSS),$(BUILD),$(BUILD)/arm64)
MAKE_ARM64 = $(Q)$(MAKE) --no-print-directory ARCH=arm64 BUILD=$(ARM64_BUILD)

cross-check: ## compile the loader, the BPF programs, the agent and the runtime for arm64
	$(Q)scripts/setup.sh build arm64
	+$(MAKE_ARM64) all library

ARM64_GROUPS = $(or $(ON),unit once cpython-3.13 stock-3.11 stock-3.12 stock-3.13 stock-3.14 stock-3.14t)
IN_GUEST = tests/support/arm64/run.sh env

test-arm64: ## run the chief tests on arm64, under QEMU; takes TESTS and ON
	$(Q)scripts/setup.sh build test arm64 test-arm64
	+$(MAKE_ARM64) $(JOBS) all $(if $(filter unit,$(ARM64_GROUPS)),unit-tests) \
		$(filter cpython-% micropython,$(ARM64_GROUPS))
	$(Q)set -e; for version in $(patsubst stock-%,%,$(filter stock-%,$(ARM64_GROUPS))); do \
		CONDA_SUBDIR=linux-aarch64 tests/support/make-stock.sh $$version; done
	$(Q)$(IN_GUEST) ON='$(ARM64_GROUPS)' tests/support/arm64/suite.sh $(ARM64_BUILD) \
		$(or $(TESTS),--suite arm64) </dev/null
	$(if $(TESTS)$(ON),,$(Q)GUEST_KERNEL=kernel-16k GUEST_CPU=max,pauth-impdef=on,sve=off \
		$(IN_GUEST) ON='once stock-3.11' tests/support/arm64/suite.sh $(ARM64_BUILD) \
		--suite arm64 tests/arm64 tests/e2e/agent/inject.bats tests/e2e/processes/endings.bats </dev/null)
