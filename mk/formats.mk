# What the export formats need generated or embedded.
LOADER_OBJECTS += $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/evalsnoop: $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: src/export/files/%.proto | $(BUILD)/.toolchain
	$(call say,PROTOC,$<)
	@mkdir -p $(@D)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/%.pb-c.o: $(BUILD)/generated/%.pb-c.c
	$(call say,CC,$<)
	$(Q)$(CC) $(LOADER_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/objects/src/export/files/pprof.o: $(BUILD)/generated/pprof.pb-c.h

# The assembler embeds these, so the compiler's list of dependencies misses them.
$(BUILD)/objects/src/export/page/html.o: $(wildcard src/export/page/*)
