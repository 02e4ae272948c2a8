# Probed MicroPython, its unpatched twin, and the settrace build that the tests compare it with.
BUILD_MICROPYTHON = $(Q)scripts/build-micropython.sh $(if $(TARBALL),--tarball '$(TARBALL)')
LINT_STEPS += lint-micropython

.PHONY: micropython micropython-plain micropython-settrace lint-micropython

interpreters: micropython micropython-plain

micropython: ## build a probed MicroPython as build/micropython/bin/micropython
	$(BUILD_MICROPYTHON) '$(call prefix_for,micropython)' $(MICROPYTHON_FLAGS)

micropython-plain:
	$(BUILD_MICROPYTHON) --plain '$(call prefix_for,micropython,-plain)' $(MICROPYTHON_FLAGS)

micropython-settrace:
	$(BUILD_MICROPYTHON) --plain $(BUILD)/$@ CFLAGS_EXTRA=-DMICROPY_PY_SYS_SETTRACE=1

# The adapter needs MicroPython's headers, some of which its build generates.
lint-micropython: SOURCE = $(BUILD)/lint/micropython
lint-micropython:
	$(call say,LINT,clang-tidy: the MicroPython adapter)
	$(Q)rm -rf $(SOURCE) && mkdir -p $(SOURCE)
	$(Q)tar -xf "$$(scripts/fetch-source.sh micropython)" -C $(SOURCE) --strip-components 1 \
		--no-same-owner --wildcards '*/py' '*/extmod' '*/lib' '*/shared' '*/ports/unix'
	$(Q)env -u MAKEFLAGS make -s -C $(SOURCE)/ports/unix BUILD=build FROZEN_MANIFEST= \
		$$(cat scripts/micropython-flags.txt) build/py/mpstate.o >/dev/null
	$(Q)echo "#define EVALSNOOP_EACH_OPCODE(X) X([0], JUMP)" >$(SOURCE)/opcodes.h
	$(Q)printf '%s\n' probes/micropython/*.c | $(TIDY) -std=gnu11 -Iinclude $(WARNINGS) -DNDEBUG \
		-DMICROPY_PY_THREAD=1 -DMICROPY_PY_THREAD_GIL=0 \
		$(foreach folder,. ports/unix ports/unix/build ports/unix/variants/standard, \
			-isystem $(SOURCE)/$(folder))
