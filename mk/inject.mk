# What the loader embeds in order to get the agent into a process: the agent's files, and the
# bootstrap. The assembler embeds them, so the compiler's lists of dependencies miss them.
BOOTSTRAP := probes/agent/bootstrap/bootstrap
BOOTSTRAP_FLAGS = -std=c11 -D_GNU_SOURCE $(WARNINGS)
# Otherwise arm64 finds data by its page, and the copy does not begin where one does.
BOOTSTRAP_MODEL_arm64 := -mcmodel=tiny

# Bare machine code, which runs wherever it is copied. The loader's flags are not for it.
$(BUILD)/agent/bootstrap: $(BOOTSTRAP).c $(BOOTSTRAP).h $(BOOTSTRAP).ld
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(BOOTSTRAP_FLAGS) -Os -fPIE -ffreestanding -fno-stack-protector $(AGENT_MACHINE) \
		$(BOOTSTRAP_MODEL_$(PROCESSOR)) -fno-asynchronous-unwind-tables -nostdlib -static -Wl,--build-id=none,-T,$(BOOTSTRAP).ld -o $@.elf $<
	$(Q)$$($(CC) -print-prog-name=objcopy) -O binary $@.elf $@

$(BUILD)/objects/src/agent/bootstrap.o: $(BUILD)/agent/bootstrap
$(BUILD)/objects/src/agent/files.o: $(addprefix $(BUILD)/agent/,preload.so agent.so agent-musl.so)
$(BUILD)/objects/src/agent/%.o: LOADER_FLAGS += -Wa,-I$(BUILD)

# For the tests: injection with no tracing, which is quick enough to repeat a thousand times.
.PHONY: injector
injector: $(BUILD)/injector

$(BUILD)/injector: $(BUILD)/objects/tests/support/injector.o $(filter-out %/main.o,$(LOADER_OBJECTS))
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LOADER_LIBS)

LINT_STEPS += lint-bootstrap
.PHONY: lint-bootstrap
lint-bootstrap:
	$(call say,LINT,clang-tidy: the bootstrap)
	$(Q)echo $(BOOTSTRAP).c | $(TIDY) $(BOOTSTRAP_FLAGS)
