/* What a thread of CPython is doing now, read from outside. It is meant for a thread that stands
 * still, as in a call into C, since the target is not stopped. */
#pragma once

#include "session/follower.h"

/* Free it with es_stack_free(). If the stack cannot be read, it has the one frame "[unknown]". */
EsStack *es_snapshot_stack(const EsFollower *follower, const EsProcess *process,
                           guint64 thread_pointer);

/* The name that the threading module has for the thread, interned, or NULL. */
const char *es_snapshot_name(const EsFollower *follower, const EsProcess *process,
                             guint64 thread_pointer);
