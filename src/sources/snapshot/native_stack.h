/* The C frames of a thread that is off the CPU, without BPF and without stopping it.
 *
 * /proc tells the stack pointer and the instruction of such a thread, and no other register. That
 * is enough to unwind code that keeps no frame pointer. For code that does, the pointer is worked
 * out (frame_pointer.h). If that fails, the frames end in "[native frames cut]". */
#pragma once

#include "target/cpython/heap/chains.h"
#include "target/elf/code_map.h"
#include "target/process/proc.h"

typedef struct EsNativeStacks EsNativeStacks;

/* `heap` must outlive it. */
EsNativeStacks *es_native_stacks_new(EsHeap *heap);
void es_native_stacks_free(EsNativeStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsNativeStacks, es_native_stacks_free)

/* The frames of `chain` among those of C, root first; `is_whole` says whether it has all the
 * latter. `halt` is from before the chain was read. NULL if the thread has run since. */
GPtrArray *es_native_stack(EsNativeStacks *stacks, guint tid, const EsThreadHalt *halt,
                           const EsChain *chain, gboolean *is_whole);
