# Other kernels, and the long soak. `make test-long` includes the first, and a short form of the second.
.PHONY: test-kernels soak

test-kernels: ## run every verb on Debian's 6.1 and 6.12 kernels, under QEMU
	$(Q)$(MAKE) --no-print-directory test TESTS=tests/e2e/kernels

INTERPRETER ?= cpython-3.13
CYCLES ?= 1000

soak: all $(filter $(CPYTHONS),$(INTERPRETER)) ## attach to a CPython 1,000 times; takes CYCLES, SEED and INTERPRETER
	$(if $(filter $(CPYTHONS),$(INTERPRETER)),,$(error The soak's workload forks, so INTERPRETER must be one of: $(CPYTHONS)))
	$(Q)scripts/setup.sh build test
	$(Q)$(if $(filter 0,$(shell id -u)),,sudo) /usr/bin/python3 tests/support/soak.py $(BUILD)/evalsnoop \
		$(BUILD)/$(INTERPRETER)/bin/python3 --cycles $(CYCLES) $(if $(SEED),--seed $(SEED))
