/* The stock interpreters whose agent may be on its way.
 *
 * An interpreter is found before its agent is there. The agent comes a few milliseconds later in a
 * launched or prepared one, at any time in a host that embeds Python, and under --inject when the
 * process next runs bytecode. Meanwhile the captures defer the parts that need it (capture.h).
 *
 * The follower notices the agent being mapped, but no event tells of its verdict, so this module
 * polls for that. It also drives injections, and ends the deferral when no agent is to be expected
 * any more. */
#pragma once

#include "session/capture.h"

typedef struct EsArrivals EsArrivals;

/* `captures` holds the session's EsCaptures. All three must outlive the result. */
EsArrivals *es_arrivals_new(const EsScope *scope, EsFollower *follower, const GPtrArray *captures);
void es_arrivals_free(EsArrivals *arrivals);

/* Call this whenever a process has been offered to a capture. */
void es_arrivals_consider(EsArrivals *arrivals, const EsProcess *process);
void es_arrivals_forget(EsArrivals *arrivals, const EsProcess *process);

/* Takes a last look at each process, and has the captures refuse those that still lack an agent. */
void es_arrivals_give_up(EsArrivals *arrivals);
