/* Putting Python, native and kernel frames into one stack. All arrays here are leaf first. */
#pragma once

#include "recording/stack.h"
#include "sources/sampler/unwinder.h"
#include "target/elf/symbols.h"

/* Appends the kernel's frames. */
void es_add_kernel_frames(GPtrArray *stack, EsSymbols *kernel,
                          const struct es_machine_record *machine);

/* Appends the native frames, with `python`, the names of the record's frames, in the places of the
 * interpreter's loop. Returns FALSE if outer native frames are missing. */
gboolean es_add_mixed_frames(GPtrArray *stack, const EsUnwound *unwound,
                             const EsFrame *const *python);

/* Whether the innermost Python frame was being run by generated code, and not by the interpreter.
 */
gboolean es_runs_compiled(const EsUnwound *unwound);
