/* A session follows the processes of a scope, and offers each to every capture that is running. It
 * works from GLib's default main context. */
#pragma once

#include "session/capture.h"

typedef struct EsSession EsSession;

/* `scope` must outlive it. */
EsSession *es_session_new(const EsScope *scope, GError **error);
void es_session_free(EsSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsSession, es_session_free)

EsFollower *es_session_follower(const EsSession *session);

/* Follows the running processes of a scope that is not a command. */
gboolean es_session_follow(EsSession *session, GError **error);

/* Starts a capture of these EsPlans on all processes, present and future. */
EsCapture *es_session_start(EsSession *session, GPtrArray *plans, GError **error);

/* The same, but of the present processes it leaves alone those that are not `wanted`. */
typedef gboolean (*EsProcessTest)(const EsProcess *process, const void *context);
EsCapture *es_session_start_for(EsSession *session, GPtrArray *plans, EsProcessTest wanted,
                                const void *context, GError **error);

/* es_session_start() for a single plan, which it takes over. */
EsCapture *es_session_start_one(EsSession *session, EsPlan *plan, GError **error);

/* Has `found` and `ended` called for each process that has an interpreter. One that ended before it
 * could be looked at gets only the second. NULL ends this. */
void es_session_watch(EsSession *session, const EsFollowerHandlers *handlers, void *context);

/* Handles the news of processes now, rather than when the main loop comes to it. */
void es_session_update(EsSession *session);

/* es_capture_take(), once the news of processes has been handled. */
EsRecording *es_session_take(EsSession *session, EsCapture *capture, gboolean last);

/* Stops waiting for agents. The processes that still lack one are refused, with the cause. */
void es_session_give_up_waiting(EsSession *session);

/* Frees the capture. Only a last take frees its slot in each process at once. */
void es_session_stop(EsSession *session, EsCapture *capture);

/* How many interpreters have been found so far. */
guint es_session_found(const EsSession *session);

/* Counts the interpreters that are followed now: those with probes, their own or the agent's, and
 * the rest. */
void es_session_count(const EsSession *session, guint *probed, guint *stock);

/* Whether no interpreter that is followed now could take the agent, because each is PyPy. */
gboolean es_session_has_only_pypy(const EsSession *session);
