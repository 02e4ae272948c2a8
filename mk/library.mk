# The probe runtime as a static library, for interpreters that bring an adapter of their own.
RUNTIME_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard probes/runtime/*.c))

.PHONY: library
library: $(BUILD)/libevalsnoop.a ## build the probe runtime as build/libevalsnoop.a

$(BUILD)/libevalsnoop.a: $(RUNTIME_OBJECTS)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcsD $@ $^

$(RUNTIME_OBJECTS): $(BUILD)/objects/%.o: %.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=c11 -fPIC -Iinclude $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<
