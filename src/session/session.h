/* A session joins the followed processes to the collectors that trace them. It runs on GLib's
 * default main context. */
#pragma once

#include "session/source.h"

/* --pid, --cgroup, --all, --no-children and --per-process */
extern const EsOption es_target_options[];

typedef struct EsSession EsSession;

EsSession *es_session_new(const EsOptions *options, GError **error);
void es_session_free(EsSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsSession, es_session_free)

EsFollower *es_session_follower(const EsSession *session);

/* Whether the options name a place (--all or --cgroup), which is watched even while empty. */
gboolean es_target_is_place(const EsOptions *options);

/* Follows the running processes that --pid, --cgroup or --all names. */
gboolean es_session_follow(EsSession *session, const EsOptions *options, GError **error);

/* Starts a collector on all processes, present and future. `options` must outlive it. */
EsTracer *es_session_start(EsSession *session, const char *verb, const EsCollector *collector,
                           const EsOptions *options, GError **error);
void es_session_stop(EsSession *session, EsTracer *tracer);

/* How many interpreters the tracer has taken on so far. */
guint es_tracer_added(const EsTracer *tracer);

/* Why the tracer first refused an interpreter, or NULL. */
const GError *es_tracer_refusal(const EsTracer *tracer);

/* All that the tracer gathered since the previous call. After `last`, it can only be stopped. */
EsRecording *es_session_take(EsSession *session, EsTracer *tracer, gboolean last);
