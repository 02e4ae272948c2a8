/* Unwinds C stacks in a thread of its own.
 *
 * The first address in a library makes libdw read its tables, which can take seconds. The main loop
 * must not stop for that, because a process can be looked into only while it lives. So the main
 * thread notes the mappings and opens the files, and the other thread uses nothing but those. */
#pragma once

#include "target/elf/unwind.h"

typedef struct EsUnwinder EsUnwinder;

typedef struct {
    struct es_machine_record *machine;
    struct es_stack_record *record;
    GArray *natives;   /* of EsNativeFrame, leaf first, with interned texts */
    gboolean is_whole; /* they reach the outermost frame */
} EsUnwound;

/* Called from the main loop. */
typedef void (*EsUnwoundHandler)(const EsUnwound *unwound, void *context);

EsUnwinder *es_unwinder_new(EsUnwoundHandler handle, void *context);

/* Stacks that are still to be handled are dropped. */
void es_unwinder_free(EsUnwinder *unwinder);

/* Whether so much is waiting that no more should be added. */
gboolean es_unwinder_is_full(const EsUnwinder *unwinder);

/* Copies the records. `map` must last until the handler has been called for them. */
void es_unwinder_add(EsUnwinder *unwinder, EsCodeMap *map, const struct es_machine_record *machine,
                     const struct es_stack_record *record);

/* Waits until all stacks have been handled. */
void es_unwinder_finish(EsUnwinder *unwinder);
