# Installation and the Debian package. packaging/install.sh has the one list of installed files.
INSTALLED := $(BUILD)/evalsnoop $(BUILD)/libevalsnoop.a $(BUILD)/evalsnoop.1 $(AGENT_FILES)

# As for the interpreters, only a PREFIX given to make counts.
install_prefix = $(if $(filter command,$(origin PREFIX)),$(PREFIX),/usr/local)
PACKAGING = $(Q)BUILD='$(BUILD)' VERSION='$(VERSION)'

.PHONY: installable install uninstall deb test-systemd

installable: $(INSTALLED)

install: $(INSTALLED) ## install under PREFIX (/usr/local), or under DESTDIR/PREFIX
	$(call say,INSTALL,$(DESTDIR)$(install_prefix))
	$(PACKAGING) packaging/install.sh install '$(install_prefix)' '$(DESTDIR)'

uninstall: ## remove what `make install` put there
	$(call say,REMOVE,$(DESTDIR)$(install_prefix))
	$(PACKAGING) packaging/install.sh uninstall '$(install_prefix)' '$(DESTDIR)'

deb: $(INSTALLED) ## build a Debian package in build/
	$(PACKAGING) packaging/deb.sh

test-systemd: ## install the package and run its service under systemd, in a virtual machine
	$(Q)$(MAKE) --no-print-directory test TESTS=tests/systemd

$(BUILD)/evalsnoop.1: $(BUILD)/evalsnoop packaging/manual.py
	$(if $(CROSS),$(error Installing runs evalsnoop, so do it on an arm64 machine; or use `make static ARCH=arm64`))
	$(call say,MANUAL,$@)
	$(Q)python3 packaging/manual.py $< >$@
