/* The timers that run the sampler on every CPU, at a steady rate and a changing phase. */
#pragma once

#include "session/follower.h"

typedef struct EsTimers EsTimers;

/* `program` is on_tick, and `current_set` its variable timer_set. */
EsTimers *es_timers_new(EsFollower *follower, const struct bpf_program *program, __u32 *current_set,
                        guint64 frequency, GError **error);
void es_timers_free(EsTimers *timers);
