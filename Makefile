# `make help` lists the targets. Each file in mk/ adds one area.
VERSION := 0.2.0
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-8s %s\n' '$(1)' '$(2)')

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all help setup pictures clean

include mk/arch.mk mk/loader.mk
include $(filter-out mk/arch.mk mk/loader.mk,$(wildcard mk/*.mk))

all: $(BUILD)/evalsnoop ## build build/evalsnoop

setup: ## install the system packages that building and testing need
	$(Q)scripts/setup.sh build test $(if $(CROSS),arm64)

pictures: all ## make the pictures in docs/ again
	$(Q)scripts/setup.sh pictures
	$(Q)scripts/picture.sh $(BUILD)/evalsnoop

clean: ## remove everything that was built; downloads and cached interpreters stay
	rm -rf $(BUILD) compile_commands.json

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z][^ ]*:.*## / { printf "  make %-24s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo 'V=1 shows the commands. docs/interpreters.md has PREFIX and CONFIGURE_FLAGS.'
