/* Following objects and sampled blocks until they are freed. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

struct live *evalsnoop_live_new(struct share *share);
void evalsnoop_live_free(struct live *live);

/* Remembers a sampled block, so that its freeing can be reported. */
void evalsnoop_live_keep(struct live *live, const void *block,
                         const struct evalsnoop_record *sample);

/* Counts a new object whose death will not be seen. It counts as dead before it counts as born, so
 * that no report can find it live. */
void evalsnoop_live_leave_out(const void *type, size_t bytes);

/* The first object that is followed and not dead, from `start` to `reach` bytes beyond; or NULL. */
const void *evalsnoop_live_first(const void *start, size_t reach);

/* The program is over, so what is freed from now on must still count as live. */
void evalsnoop_live_end(void);

#pragma GCC visibility pop
