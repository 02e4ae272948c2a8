# The compiler's defences against mistakes with memory. They come before CPPFLAGS, CFLAGS and
# LDFLAGS on each command line, so a packager's own flags have the last word.
GIVEN_FLAGS = $(CPPFLAGS) $(CFLAGS)

# The C library's checks need optimisation, and would hide from a sanitizer the calls that it checks.
IS_OPTIMISED = $(filter-out -O0,$(lastword $(filter -O%,$(GIVEN_FLAGS))))
HAS_OWN_CHECKS = $(findstring _FORTIFY_SOURCE,$(GIVEN_FLAGS))$(filter -fsanitize=%,$(GIVEN_FLAGS))
FORTIFY = $(if $(IS_OPTIMISED),$(if $(HAS_OWN_CHECKS),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2))

BRANCH_PROTECTION_x86_64 := -fcf-protection
BRANCH_PROTECTION_arm64 := -mbranch-protection=standard

HARDENING = $(FORTIFY) -fPIE -fstack-protector-strong -fstack-clash-protection $(BRANCH_PROTECTION_$(PROCESSOR))
LINK_HARDENING := -pie -Wl,-z,relro,-z,now,-z,noexecstack

# A tree that was built without these flags must not keep its old objects.
$(LOADER_OBJECTS): mk/hardening.mk
