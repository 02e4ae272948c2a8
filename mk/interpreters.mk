# Probed interpreters and their unpatched twins. The script knows when there is nothing to do.
CPYTHONS := $(patsubst probes/cpython/%/,cpython-%,$(wildcard probes/cpython/3.*/))
INTERPRETERS += $(CPYTHONS) $(CPYTHONS:=-plain)

# Only a PREFIX given to make counts: other tools leave one in the environment.
prefix_for = $(if $(filter command,$(origin PREFIX)),$(PREFIX)$(2),$(BUILD)/$(1)$(2))
BUILD_CPYTHON = $(Q)scripts/build-cpython.sh $(if $(TARBALL),--tarball '$(TARBALL)')

.PHONY: interpreters demo $(CPYTHONS) $(CPYTHONS:=-plain)

interpreters: $(INTERPRETERS) ## build every probed interpreter, and its unpatched twin

cpython-3.13: ## build a probed CPython 3.13 as build/cpython-3.13/bin/python3
cpython-3.11: ## the same for CPython 3.11

# A cross build runs a CPython of the same version, so it first makes one for this machine.
ifdef CROSS
$(CPYTHONS) $(CPYTHONS:=-plain): export BUILD_PYTHON = $(abspath build/$(@:-plain=)-plain/bin/python3)
$(CPYTHONS): %: native-%
$(CPYTHONS:=-plain): %-plain: native-%

native-cpython-%:
	$(Q)env -u CC -u CROSS -u SYSROOT scripts/build-cpython.sh --plain $(if $(TARBALL),--tarball '$(TARBALL)') \
		$* build/cpython-$*-plain
endif

$(CPYTHONS): cpython-%:
	$(BUILD_CPYTHON) $* '$(call prefix_for,cpython-$*)' $(CONFIGURE_FLAGS)

$(CPYTHONS:=-plain): cpython-%-plain:
	$(BUILD_CPYTHON) --plain $* '$(call prefix_for,cpython-$*,-plain)' $(CONFIGURE_FLAGS)

# The system's own comes before whatever a version manager has put on PATH.
DEMO_PYTHON ?= $(or $(wildcard /usr/bin/python3),python3)

demo: ## set up, build, and trace an example program on the system's python3
	$(Q)scripts/setup.sh build
	$(Q)$(MAKE) --no-print-directory $(JOBS) all
	$(Q)scripts/demo.sh $(BUILD)/evalsnoop '$(DEMO_PYTHON)'

# The runtime is linted by itself. The adapter needs the headers of the CPython that it is for.
LINT_STEPS += lint-probes
.PHONY: lint-probes
lint-probes: $(CPYTHONS:=-plain)
	$(call say,LINT,clang-tidy: the probes)
	$(Q)printf '%s\n' probes/runtime/*/*.c probes/selftest/*.c | $(TIDY) -std=c11 -Iinclude $(WARNINGS)
	$(Q)set -e; for version in $(CPYTHONS:cpython-%=%); do \
		source=$(BUILD)/lint/$$version; headers=$(BUILD)/cpython-$$version-plain/include/python$$version; \
		mkdir -p $$source; \
		tar -xf "$$(scripts/fetch-source.sh cpython-$$version)" -C $$source --strip-components 1 \
			--wildcards '*/Python/opcode_targets.h' '*/Lib/*opcode*.py'; \
		python3 probes/cpython/generate_opcodes.py $$source >$$source/opcodes.h; \
		printf '%s\n' probes/cpython/*.c | $(TIDY) -std=c11 -Iinclude -Iprobes/cpython/$$version \
			-I$$source -isystem $$headers -isystem $$headers/internal \
			-isystem $$headers/internal/mimalloc -DPy_BUILD_CORE $(WARNINGS); done
