
# Appended to CPython's Makefile. A PGO build's training run has no tracer, so its profile would
# have the probes optimised for size.
# Adding to a count and a sum in one vector is slower than adding to each.
EVALSNOOP_CC = $(CC) $(filter-out -fprofile% -flto%,$(PY_CORE_CFLAGS)) -fno-tree-slp-vectorize \
	$(EVALSNOOP_CFLAGS)

evalsnoop/%.o: evalsnoop/%.c
	$(EVALSNOOP_CC) -c -o $@ $<

# The names in common/ have no prefix, so they are kept from the programs that link libpython.a.
evalsnoop/cpython/shared.o: evalsnoop/cpython/shared.c $(wildcard evalsnoop/cpython/common/*)
	$(EVALSNOOP_CC) -D_GNU_SOURCE -r -nostdlib -o $@ $(filter %.c,$^)
	$$($(CC) -print-prog-name=objcopy) --wildcard --keep-global-symbol='evalsnoop_*' $@
