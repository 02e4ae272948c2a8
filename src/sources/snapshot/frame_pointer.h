/* Working out the frame pointer of a blocked thread, which /proc does not tell. There is a file for
 * each processor. */
#pragma once

#include "target/cpython/heap/heap.h"
#include "target/elf/unwind.h"

/* `natives` are the frames that could be unwound without it; there is at least one. Returns the
 * frame pointer of the last of them, or 0. It is a guess, which the caller must check. */
guint64 es_guess_frame_pointer(EsHeap *heap, const EsCodeRegions *regions,
                               const struct es_machine_record *machine, const GArray *natives);
