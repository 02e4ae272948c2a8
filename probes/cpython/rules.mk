
# Appended to CPython's Makefile. A PGO build's training run has no tracer, so its profile would
# have the probes optimised for size.
evalsnoop/%.o: evalsnoop/%.c
	$(CC) -c $(filter-out -fprofile% -flto%,$(PY_CORE_CFLAGS)) $(EVALSNOOP_CFLAGS) -o $@ $<
