/* The ids of code, types, threads and stacks, and sending tracers the names behind them. */
#pragma once

#include "lane.h"

#pragma GCC visibility push(hidden)

/* How much of the struct is in use. */
static inline size_t name_bytes(const struct evalsnoop_name *name)
{
    return offsetof(struct evalsnoop_name, text) + name->name_size + name->file_size;
}

/* The slow path of know(). It asks the adapter for a description, and sends the name if the tracer
 * needs it. Returns NULL if there is no memory. */
struct known *evalsnoop_meet(struct share *share, const void *address, bool is_code);
/* Sends the name of each opcode, and puts its id in the control block. */
void evalsnoop_name_opcodes(struct share *share);

/* Encodes a description in `name`, and gives it its id. */
void evalsnoop_compose(struct evalsnoop_name *name,
                       const struct evalsnoop_description *description);

/* Sends the name, unless it is known to have been sent. Returns its id. */
uint64_t evalsnoop_send_once(struct share *share, const struct evalsnoop_name *name);

/* Sets evalsnoop_thread.id, and under an interpreter that offers the GIL feature also its tid. */
void evalsnoop_identify_thread(void);

/* Sends the calling thread's id and name to the lane's tracers. */
void evalsnoop_name_thread(struct evalsnoop_lane *lane);

/* The id of the calling thread's stack as it is now. Its frames are sent if they have not been. */
uint64_t evalsnoop_stack_id(struct share *share);

/* What the share knows about the code or type at this address. NULL if there is no memory. */
static inline struct known *know(struct share *share, const void *address, bool is_code)
{
    struct node *node = table_find(&share->known, address);
    return EVALSNOOP_UNLIKELY(!node) ? evalsnoop_meet(share, address, is_code)
                                     : (struct known *)node;
}

#pragma GCC visibility pop
