# Stock interpreters for the tests of the agent. Each has two virtual environments: one that is
# prepared, and a plain twin.
STOCKS := $(addprefix stock-3.,9 10 11 12 13 14 14t 15)

.PHONY: $(STOCKS) $(STOCKS:=-plain) cpython-musl test-stock-suite

$(STOCKS): stock-%: all stock-%-plain
	$(Q)tests/support/make-stock.sh $* $(BUILD)/$@
	$(Q)[ ! -d $(BUILD)/$@ ] || $(BUILD)/evalsnoop prepare $(BUILD)/$@/bin/python3 >/dev/null 2>&1

$(STOCKS:=-plain): stock-%-plain:
	$(Q)tests/support/make-stock.sh $* $(BUILD)/$@

cpython-musl:
	$(Q)tests/support/build-musl-cpython.sh $(BUILD)/$@

test-stock-suite: all stock-3.11-plain stock-3.13-plain ## compare part of CPython's suite on stock builds, with and without the agent
	$(Q)tests/support/stock-suite.sh $(BUILD) 3.11 $(MODULES)
	$(Q)tests/support/stock-suite.sh $(BUILD) 3.13 $(MODULES)
