/* Putting Python, native and kernel frames into one stack. All arrays here are leaf first. */
#pragma once

#include "recording/stack.h"
#include "sources/sampler/unwinder.h"
#include "target/elf/symbols.h"

/* Appends the kernel's frames. */
void es_add_kernel_frames(GPtrArray *stack, EsSymbols *kernel,
                          const struct es_machine_record *machine);

/* Appends the native frames, and puts the record's named frames, `python`, where the interpreter's
 * loop would be. Returns FALSE if outer native frames are missing. */
gboolean es_add_mixed_frames(GPtrArray *stack, const EsUnwound *unwound,
                             const EsFrame *const *python);

/* Whether generated code, and not the interpreter, was running the innermost Python frame. */
gboolean es_runs_compiled(const EsUnwound *unwound);
