# The agent, with the runtime in it, under AddressSanitizer and UndefinedBehaviorSanitizer. The folder
# is laid out as $(BUILD) is, so that the usual tests run on it: it has a loader that embeds this
# agent, and stock interpreters that start with the sanitizers' library.
SANITIZED_AGENT := $(BUILD)/sanitized-agent
POISONED_CALLS := evalsnoop_pages evalsnoop_spare_pages evalsnoop_free_pages evalsnoop_arena_take munmap
SANITIZED_STOCKS ?= $(addprefix stock-3.,9 11 14t 15)

.PHONY: sanitized-agent test-sanitized-agent

# Of the two compilers, only clang has both sanitizers in one library, and so one log for both.
$(SANITIZED_AGENT)/agent/agent.so: override CC := $(CLANG)
$(SANITIZED_AGENT)/agent/agent.so: $(AGENT_SOURCES) $(AGENT_HEADERS) tests/support/poison.c \
		tests/support/agent.ignorelist
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(BUILD_AGENT) -I. -O1 -g -fno-omit-frame-pointer -U_FORTIFY_SOURCE -fsanitize=address,undefined \
		-fno-sanitize-recover=all -fsanitize-ignorelist=$(filter %.ignorelist,$^) \
		-Wno-unused-command-line-argument $(POISONED_CALLS:%=-Wl,--wrap=%) \
		-Wl,-soname,evalsnoop-agent,--version-script=probes/agent/exports.map $(filter %.c %.S,$^)

# The assembler takes each file that it embeds from the first folder that has it.
$(SANITIZED_AGENT)/files.o: src/agent/files.c $(BUILD)/objects/src/agent/files.o $(SANITIZED_AGENT)/agent/agent.so
	$(Q)$(CC) $(LOADER_FLAGS) -Wa,-I$(SANITIZED_AGENT),-I$(BUILD) $(HARDENING) $(CFLAGS) -c -o $@ $<

$(SANITIZED_AGENT)/evalsnoop: $(SANITIZED_AGENT)/files.o $(filter-out %/agent/files.o,$(LOADER_OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LINK_HARDENING) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LOADER_LIBS)

sanitized-agent: $(SANITIZED_AGENT)/evalsnoop
	$(Q)CLANG=$(CLANG) tests/support/make-sanitized-stocks.sh $(SANITIZED_AGENT) $(SANITIZED_STOCKS)

test-sanitized-agent: ## run the tests of the counting verbs with the agent under ASan and UBSan; takes SANITIZED_STOCKS
	$(Q)scripts/setup.sh build test test-long
	$(Q)$(MAKE) --no-print-directory $(JOBS) sanitized-agent
	$(Q)BUILD=$(abspath $(SANITIZED_AGENT)) ON='$(SANITIZED_STOCKS)' tests/run --sanitized-agent $(TESTS)
