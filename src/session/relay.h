/* Sees to it that each signal sent to evalsnoop reaches the launched command once. */
#pragma once

#include "session/follower.h"

typedef struct EsRelay EsRelay;

/* It works from the main loop, and outlives the follower. The loop must not turn between the
 * reaping of the command and es_relay_free(), since the PID may then be another's. */
EsRelay *es_relay_new(EsFollower *follower, guint command, GError **error);
void es_relay_free(EsRelay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsRelay, es_relay_free)

/* The signals that end tracing are kept back until this is called, once the report is out. */
void es_relay_stop_holding(EsRelay *relay);

/* Passes on all signals that are still waiting, for when the main loop will not turn again. */
void es_relay_flush(EsRelay *relay);
