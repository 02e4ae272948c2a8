/* A launching tracer's replies to the interpreters that may be waiting for it to attach.
 * probes/runtime/lifecycle/launchers.c reads them. */
#pragma once

#include "session/follower.h"

typedef struct EsReplies EsReplies;

EsReplies *es_replies_new(const EsFollower *follower);
void es_replies_free(EsReplies *replies);

/* Call these before and after a process is offered to the sources, and when it ends. */
void es_replies_begin(EsReplies *replies, const EsProcess *process);
void es_replies_conclude(EsReplies *replies, const EsProcess *process);
void es_replies_forget(EsReplies *replies, const EsProcess *process);
