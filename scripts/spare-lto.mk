
# Appended to CPython's Makefile. A link with LTO takes minutes, and is wasted on the build's own
# tools and on the interpreter that only runs the PGO training.
Programs/_freeze_module Programs/_testembed: private PY_CORE_LDFLAGS += $(CONFIGURE_LDFLAGS_NOLTO)
PGO_PROF_GEN_FLAG += $(CONFIGURE_LDFLAGS_NOLTO)
