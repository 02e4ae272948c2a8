/* Two facts that only PyPy's machine code has, found as patterns of x86-64 instructions. `code` is
 * the part around vmprof's C functions. Each function returns 0 unless it finds exactly one answer.
 */
#pragma once

#include "target/pypy/section.h"

/* The address of the head of the skip list of traces. */
guint64 es_pypy_find_traces(const EsSectionCopy *code);

/* The offset in a thread's block from which vmprof, at about `near`, takes the stack. */
guint es_pypy_find_stack_field(const EsSectionCopy *code, guint64 near);
