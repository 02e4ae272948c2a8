# Other kernels, and the long soak. `make test-long` includes the first, and a short form of the second.
.PHONY: test-kernels soak

test-kernels: ## run every verb on Debian's 6.1 and 6.12 kernels, under QEMU
	$(Q)$(MAKE) --no-print-directory test TESTS=tests/e2e/kernels

INTERPRETER ?= cpython-3.13 stock-3.14 stock-3.14t
CYCLES ?= 1000
SOAKABLE = $(CPYTHONS) $(filter-out stock-3.9,$(STOCKS))

soak: ## attach 1,000 times to each of three CPythons, beside `serve`; takes CYCLES, PAUSE, SEED and INTERPRETER
	$(if $(filter-out $(SOAKABLE),$(INTERPRETER)),$(error The soak's workload forks and uses `match`, so INTERPRETER must be among: $(SOAKABLE)))
	$(Q)scripts/setup.sh build test
	$(Q)$(MAKE) --no-print-directory $(JOBS) all $(INTERPRETER)
	$(Q)set -e; for name in $(INTERPRETER); do \
		$(if $(filter 0,$(shell id -u)),,sudo) /usr/bin/python3 -B tests/support/soak $(BUILD)/evalsnoop \
		$(BUILD)/$$name/bin/python3 --cycles $(CYCLES) $(SEED:%=--seed %) $(PAUSE:%=--pause %); done
