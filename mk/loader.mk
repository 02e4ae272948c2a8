# The evalsnoop binary: BPF programs, their skeletons, and the C that loads them.
LIBRARIES := libbpf libelf libdw glib-2.0 jansson zlib libprotobuf-c libmicrohttpd ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)

LOADER_FLAGS = -std=c11 -D_GNU_SOURCE -Iinclude -Isrc -I. -isystem $(BUILD)/generated \
	-DES_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
LOADER_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm
BPF_FLAGS = -std=gnu11 -target bpf -mcpu=v3 -Iinclude -I. \
	-DES_BPF_FOR_$(PROCESSOR) $(SYSROOT:%=--sysroot=%) -idirafter $(SYSROOT)/usr/include/$(shell $(CC) -print-multiarch)

LOADER_SOURCES := $(call for_this_processor,$(sort $(shell find src -name '*.c')))
LOADER_OBJECTS := $(LOADER_SOURCES:%.c=$(BUILD)/objects/%.o)
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/generated/%.skel.h)

$(BUILD)/evalsnoop: $(LOADER_OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(LINK_HARDENING) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LOADER_LIBS)

# -MD, not -MMD: skeletons count as system headers, to keep their warnings out.
$(BUILD)/objects/%.o: %.c | $(SKELETONS)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LOADER_FLAGS) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<


$(BUILD)/objects/bpf/%.bpf.o: bpf/%.bpf.c | $(BUILD)/.toolchain
	$(call say,BPF,$<)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -Wall $(if $(WERROR),-Werror) -O2 -g -MMD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/generated/%.skel.h: $(BUILD)/objects/bpf/%.bpf.o
	$(call say,SKELETON,$@)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(<:.bpf.o=.linked.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(<:.bpf.o=.linked.o) name $*_bpf >$@

$(BUILD)/.toolchain:
	@$(PKG_CONFIG) --print-errors --exists $(LIBRARIES) && command -v $(CLANG) >/dev/null && \
		test -x $(BPFTOOL) || { echo 'A build tool or library is missing: run `make setup`.' >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
