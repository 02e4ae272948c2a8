# The agent, which brings the probes into a stock CPython, and the library that preloads it.
# They name no C library and no symbol version, so that they load under any glibc and under musl.
# The loader's flags, such as a sanitizer's, are not for them.
AGENT_FILES := $(addprefix $(BUILD)/agent/,preload.so agent.so agent-musl.so)
AGENT_FOLDERS := probes/cpython/common $(addprefix probes/agent,/. /calls /dispatch /memory /steps /threads)
AGENT_SOURCES := $(call for_this_processor,$(wildcard $(AGENT_FOLDERS:=/*.[cS]) probes/runtime/*/*.c))
# On arm64, a jump into code that lacks a landing pad can fault. And gcc's usual atomics are calls
# into libgcc, which asks the C library about the processor by a name that only glibc has.
AGENT_MACHINE_x86_64 := -fcf-protection=none
AGENT_MACHINE_arm64 := -mbranch-protection=bti -mno-outline-atomics
AGENT_MACHINE := $(AGENT_MACHINE_$(PROCESSOR))
AGENT_HEADERS := $(wildcard $(AGENT_FOLDERS:=/*.h) probes/cpython/common/*.inc probes/runtime/*/*.h include/evalsnoop/*)
AGENT_FLAGS = -std=c11 -D_GNU_SOURCE -Iinclude -Iprobes $(WARNINGS)
# For arm64, gcc takes a struct for another type in a file that may use no vector registers.
AGENT_LTO_arm64 := -fno-strict-aliasing -Wno-lto-type-mismatch
# With clang this would need a plug-in for the linker.
AGENT_LTO = $(if $(findstring clang,$(shell $(CC) --version)),,-flto -flto-partition=one $(AGENT_LTO_$(PROCESSOR)))
# The agent runs at each opcode and call of a target. So only its functions with a buffer of text get
# a canary, and the hot ones have none. probes/agent/fortify.c has what FORTIFY_SOURCE calls.
AGENT_HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector -fstack-clash-protection
# Adding to a count and a sum in one vector is slower than adding to each.
BUILD_AGENT = $(Q)$(CC) $(AGENT_FLAGS) -O2 -fno-tree-slp-vectorize -fPIC -fvisibility=hidden -fno-plt \
	$(AGENT_HARDENING) $(AGENT_MACHINE) -shared -nostdlib \
	-Wl,-z,now,-z,relro,-z,noexecstack,-z,nodelete,--hash-style=both -o $@

.PHONY: agent
agent: $(AGENT_FILES)

# It is loaded into every program, so it stays bare. It checks the sizes of its two copies itself.
$(BUILD)/agent/preload.so: AGENT_HARDENING += -U_FORTIFY_SOURCE
$(BUILD)/agent/preload.so: probes/agent/preload/preload.c probes/agent/entries.h
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(BUILD_AGENT) $<

# musl gives a library that is loaded late no place in the static block of thread-local storage.
$(BUILD)/agent/agent-musl.so: AGENT_FLAGS += -DEVALSNOOP_FOR_MUSL -DEVALSNOOP_DYNAMIC_TLS
$(BUILD)/agent/agent.so $(BUILD)/agent/agent-musl.so: $(AGENT_SOURCES) $(AGENT_HEADERS) probes/agent/exports.map
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(BUILD_AGENT) $(AGENT_LTO) -Wl,-soname,evalsnoop-agent,--version-script=probes/agent/exports.map $(AGENT_SOURCES)

LINT_STEPS += lint-agent
.PHONY: lint-agent
lint-agent:
	$(call say,LINT,clang-tidy: the agent)
	$(Q)printf '%s\n' $(AGENT_FOLDERS:=/*.c) probes/agent/preload/*.c | $(TIDY) $(AGENT_FLAGS)
