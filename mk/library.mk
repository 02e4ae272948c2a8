# The probe runtime as a static library, for interpreters that bring an adapter of their own.
RUNTIME_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard probes/runtime/*/*.c))

.PHONY: library
library: $(BUILD)/libevalsnoop.a ## build the probe runtime as build/libevalsnoop.a

$(BUILD)/libevalsnoop.a: $(RUNTIME_OBJECTS)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcsD $@ $^

$(RUNTIME_OBJECTS): $(BUILD)/objects/%.o: %.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=c11 -fPIC -Iinclude $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

# The probed program that `evalsnoop doctor` traces. The loader's flags, such as a sanitizer's, are
# not for it.
$(BUILD)/generated/selftest $(BUILD)/static-parts/selftest: $(wildcard probes/selftest/* probes/runtime/*/* include/evalsnoop/*)
	$(call say,CC,probes/selftest)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=c11 -Iinclude $(WARNINGS) $(SELFTEST_FLAGS) -O1 -s -o $@ $(filter %.c,$^)

# The assembler embeds it, so the compiler's list of dependencies misses it.
$(BUILD)/objects/src/cli/selftest.o: $(BUILD)/generated/selftest
$(BUILD)/objects/src/cli/selftest.o: LOADER_FLAGS += -Wa,-I$(BUILD)/generated
