/* The control block of a running process: the struct in its memory through which tracers ask for
 * data. evalsnoop writes nothing there but its slots, its replies, `attention` and
 * `round`. Outside it, evalsnoop writes only the bells that an agent lists there. */
#pragma once

#include "evalsnoop/abi.h"
#include "session/follower.h"

typedef struct {
    int memory;
    guint64 address;
    struct evalsnoop_control copy;
} EsControl;

/* NULL, without an error, if the process has gone or the block is not mapped yet. */
EsControl *es_control_open(const EsFollower *follower, const EsProcess *process, GError **error);
void es_control_free(EsControl *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsControl, es_control_free)

/* The number of the slot that has this token, or -1. */
int es_control_find_slot(const EsControl *control, guint64 token);

/* The value of a lease's semaphore, which is up while a tracer has that lease; -1 if unreadable. */
int es_control_semaphore(const EsControl *control, guint32 lease);

/* Answers an interpreter that may be waiting for us. `index` is es_launcher_index(). */
void es_control_reply(EsControl *control, const EsProcess *process, guint index,
                      enum evalsnoop_reply reply);

/* Writes `request` to a free slot. The block's state must be past EVALSNOOP_STATE_LOADED. */
gboolean es_control_claim(EsControl *control, const EsProcess *process,
                          const struct evalsnoop_slot *request, GError **error);

/* Has the process begin anew its search for the slowest calls. */
void es_control_begin_round(const EsControl *control);

void es_control_release(EsControl *control, guint64 token);
