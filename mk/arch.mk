# The processor to build for, and cross-compiling with ARCH=arm64. A source file whose name ends in
# _PROCESSOR is for that one alone.
PROCESSORS := x86_64 arm64
processor_named = $(patsubst aarch64,arm64,$(patsubst amd64,x86_64,$(1)))
PROCESSOR := $(call processor_named,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m))))

# Only an ARCH given to make counts: other tools leave one in the environment.
WANTED_PROCESSOR := $(if $(filter command,$(origin ARCH)),$(call processor_named,$(ARCH)),$(PROCESSOR))

ifneq ($(WANTED_PROCESSOR),$(PROCESSOR))
ifneq ($(WANTED_PROCESSOR),arm64)
$(error There is no cross build for ARCH=$(ARCH): give ARCH=arm64, or leave it out)
endif
PROCESSOR := arm64
CROSS := aarch64-linux-gnu
BUILD ?= build/arm64

ifneq ($(filter-out clean help setup,$(or $(MAKECMDGOALS),all)),)
ifeq ($(shell command -v $(CROSS)-gcc),)
$(error The cross compiler $(CROSS)-gcc is missing: run `make setup ARCH=arm64`)
endif
SYSROOT := $(or $(shell scripts/arm64-root.sh sysroot),$(error The arm64 libraries are missing))
endif

# -B prefers the sysroot's C library to the compiler's own copy, which gets no security updates.
CC := $(CROSS)-gcc --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/$(CROSS)
AR := $(CROSS)-ar
PKG_CONFIG := env PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(CROSS)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
export CC CROSS SYSROOT
else
# The scripts take these to mean a cross build.
unexport CROSS SYSROOT
CROSS :=
SYSROOT :=
endif

BUILD ?= build
PKG_CONFIG ?= pkg-config

# for_this_processor FILES
for_this_processor = $(filter-out $(foreach other,$(filter-out $(PROCESSOR),$(PROCESSORS)),%_$(other).c %_$(other).S),$(1))
