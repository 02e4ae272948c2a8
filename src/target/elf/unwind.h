/* Unwinding a copy of a native stack by the call frame information in .eh_frame, which binaries
 * keep even when they are stripped and have no frame pointers. */
#pragma once

#include "bpf/profile.h"
#include "target/elf/code_map.h"

/* CPython's bytecode loop. Match it as a prefix: compilers split off parts such as NAME.cold. */
#define ES_EVALUATION_FUNCTION "_PyEval_EvalFrameDefault"

typedef struct {
    EsCodeAt code;
    guint64 end; /* the address just above this frame on the stack; 0 if unknown */
} EsNativeFrame;

/* Appends EsNativeFrames, leaf first. Returns whether it reached the outermost one. If it came to
 * an address with no code, it sets `unmapped` to that. `has_jit` says that CPython's JIT may be at
 * work. */
gboolean es_unwind(const EsCodeRegions *code, const struct es_machine_record *machine,
                   gboolean has_jit, GArray *frames, guint64 *unmapped);
