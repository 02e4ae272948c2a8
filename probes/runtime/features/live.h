/* Following objects and sampled blocks until they are freed. */
#pragma once

#include "../core/lane.h"

#pragma GCC visibility push(hidden)

struct live *evalsnoop_live_new(struct share *share);
void evalsnoop_live_free(struct live *live);

/* Remembers a sampled block, so that its freeing can be reported. */
void evalsnoop_live_keep(struct live *live, const void *block,
                         const struct evalsnoop_record *sample);

/* The program is over, so what is freed from now on must still count as live. */
void evalsnoop_live_end(void);

#pragma GCC visibility pop
