/* Stopping all threads of a process for a moment, with ptrace. */
#pragma once

#include <glib.h>

typedef enum {
    ES_STOP_DONE,
    ES_STOP_SLOW,    /* some thread did not stop in time */
    ES_STOP_REFUSED, /* for lack of permission, or because something else traces the process */
} EsStopResult;

/* Calls `action` while the process is stopped. It runs in a thread of its own, which is the tracer,
 * while the caller waits. The process goes on afterwards, as it does if this one is killed. */
EsStopResult es_while_stopped(guint pid, void (*action)(void *context), void *context);

/* Says why a stop was refused, and returns FALSE. */
gboolean es_explain_refused_stop(guint pid, GError **error);
