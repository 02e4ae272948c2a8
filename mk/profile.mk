# For tests/finding.bats: a probed build of each CPython that is shared and compiled by clang.
TEST_NEEDS += $(CPYTHONS:=-shared)
.PHONY: $(CPYTHONS:=-shared)

$(CPYTHONS:=-shared): cpython-%-shared:
	$(Q)CC=$(CLANG) scripts/build-cpython.sh $* $(BUILD)/$@ --enable-shared \
		--without-static-libpython --disable-test-modules --without-ensurepip
