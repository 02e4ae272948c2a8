# One file for any distribution, and the wheel and the image that carry it. It is linked from the
# loader's own objects. packaging/static/ stands in for what its libraries would load at run time.
STATIC := $(BUILD)/static/evalsnoop
PARTS := $(BUILD)/static-parts

# libmicrohttpd is named by hand, so that its TLS library stays out.
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(filter-out libmicrohttpd,$(LIBRARIES))) \
	-lmicrohttpd -liberty -lm
STATIC_SOURCES := $(wildcard packaging/static/*.c)
STATIC_FLAGS = $(LOADER_FLAGS) $(WARNINGS) -Wno-missing-prototypes
# The linker sends each call of these to the __wrap_NAME of those sources.
WRAPPED = $(shell sed -n 's/^[a-z].*__wrap_\([a-z_]*\).*/\1/Ip' $(STATIC_SOURCES))
# These two embed a file that differs here, so they are compiled again.
OWN_OBJECTS := $(PARTS)/selftest.o $(PARTS)/licenses.o
STATIC_OBJECTS = $(filter-out $(OWN_OBJECTS:$(PARTS)/%=$(BUILD)/objects/src/cli/%),$(LOADER_OBJECTS)) \
	$(OWN_OBJECTS) $(STATIC_SOURCES:packaging/static/%.c=$(PARTS)/%.o)

TERMINALS := linux screen screen-256color tmux tmux-256color vt100 xterm xterm-256color
UTF8_CTYPE ?= /usr/lib/locale/C.utf8/LC_CTYPE

.PHONY: static wheel image

static: $(STATIC) ## build build/static/evalsnoop, one file that runs on any distribution

wheel: $(STATIC) ## pack that file for `pip install`, in build/
	$(Q)python3 -B packaging/wheel/backend.py $< $(BUILD)

image: $(STATIC) $(AGENT_FILES) ## pack it as an OCI image, in build/
	$(Q)BUILD='$(BUILD)' VERSION='$(VERSION)' packaging/image.sh

# glibc warns that some functions need its shared libraries, which no_plugins.c has made untrue.
$(STATIC): $(STATIC_OBJECTS) $(PARTS)/no_tls.ld
	$(call say,LINK,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(filter-out -pie,$(LINK_HARDENING)) $(CFLAGS) $(LDFLAGS) -static-pie -s -o $@ $^ $(STATIC_LIBS) \
		$(WRAPPED:%=-Wl,--wrap=%) -Wl,--gc-sections,-Map=$(PARTS)/link.map 2>$(PARTS)/link.log || \
		{ cat $(PARTS)/link.log >&2; exit 1; }
	@sed '/: in function /d; /in statically linked applications/d' $(PARTS)/link.log >&2

define compile_part
$(call say,CC,$<)
@mkdir -p $(@D)
$(Q)$(CC) $(STATIC_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -I$(PARTS) -Wa,-I$(PARTS) \
	-DES_NOTICES='"notices.txt"' -MD -MP -c -o $@ $<
endef

$(PARTS)/%.o: packaging/static/%.c | $(BUILD)/.toolchain
	$(compile_part)

$(OWN_OBJECTS): $(PARTS)/%.o: src/cli/%.c | $(SKELETONS)
	$(compile_part)

$(PARTS)/selftest.o: $(PARTS)/selftest
$(PARTS)/licenses.o: $(PARTS)/notices.txt
$(PARTS)/locale.o: $(PARTS)/LC_CTYPE
$(PARTS)/terminfo.o: $(PARTS)/terminals.txt

$(PARTS)/selftest: SELFTEST_FLAGS := -static-pie

# A new version of a library is a reason to link again, and to describe it again.
STATIC_ARCHIVES = $(foreach name,$(sort $(patsubst -l%,%,$(filter -l%,$(STATIC_LIBS))) c gcc), \
	$(shell $(CC) -print-file-name=lib$(name).a))
$(PARTS)/notices.txt: packaging/static/notices.sh LICENSE $(wildcard /var/lib/dpkg/status) | $(BUILD)/.toolchain
	$(call say,NOTICES,$@)
	@mkdir -p $(@D)
	$(Q)$< $(STATIC_ARCHIVES) >$@

# Every name of GnuTLS that libmicrohttpd mentions, unless no_tls.c defines it.
$(PARTS)/no_tls.ld: $(PARTS)/notices.txt
	$(Q)$$($(CC) -print-prog-name=nm) -u $$($(CC) -print-file-name=libmicrohttpd.a) 2>/dev/null | \
		sed -n 's/.* \(gnutls_.*\)/PROVIDE(\1 = es_no_tls);/p' | sort -u >$@

$(PARTS)/LC_CTYPE: $(UTF8_CTYPE)
	$(Q)install -D -m 644 $< $@

$(PARTS)/terminals.txt: mk/static.mk
	@mkdir -p $(@D)
	$(Q)set -e; for name in $(TERMINALS); do entry=$$(infocmp -x -0 -q -Q2 $$name); \
		echo "$$name $$entry"; done >$@

LINT_STEPS += lint-static
.PHONY: lint-static
lint-static:
	$(call say,LINT,clang-tidy: the parts of the static file)
	$(Q)printf '%s\n' $(STATIC_SOURCES) | $(TIDY) $(STATIC_FLAGS)

-include $(wildcard $(PARTS)/*.d)
