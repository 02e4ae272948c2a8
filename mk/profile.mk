# For tests/finding.bats: one probed build that is shared and compiled by clang.
TEST_NEEDS += cpython-3.13-shared
.PHONY: cpython-3.13-shared

cpython-3.13-shared:
	$(Q)CC=$(CLANG) scripts/build-cpython.sh 3.13 $(BUILD)/$@ --enable-shared \
		--without-static-libpython --disable-test-modules --without-ensurepip
