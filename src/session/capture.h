/* A capture is a set of verbs that start, report and stop together. Each verb is a part of it, and
 * fills a recording of its own. They share their sources, and so take one slot in each process.
 *
 * Most code starts one with es_session_start(), which also tells it about processes. */
#pragma once

#include "session/source.h"

typedef struct EsCapture EsCapture;

/* Opens the sources that `plans`, each of another verb, need. It keeps a reference to the array. */
EsCapture *es_capture_new(GPtrArray *plans, const EsScope *scope, EsFollower *follower,
                          GError **error);
void es_capture_free(EsCapture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsCapture, es_capture_free)

/* Fails, with the remedy, if a part that is not optional cannot trace this interpreter, or if none
 * can. */
gboolean es_capture_check(const EsCapture *capture, const EsInterpreter *interpreter,
                          GError **error);

/* These pass the call on to the sources; see EsSourceType. If no part can trace an offered process,
 * that sets `error`. Without `error`, it is counted as a loss, as any other refusal is. */
gboolean es_capture_expect(EsCapture *capture, const EsInterpreter *interpreter, GError **error);
gboolean es_capture_offer(EsCapture *capture, const EsProcess *process, GError **error);
gboolean es_capture_remove(EsCapture *capture, const EsProcess *process);
gboolean es_capture_rests(const EsCapture *capture);
void es_capture_collect(EsCapture *capture); /* from those that do not rest */

/* A part that lacks only the agent in an offered process neither traces nor refuses it. It waits
 * until the process is offered again, ends, or is given up on, or until the last take. A part
 * with a need that stands in for the agent waits in the same way, but traces it meanwhile. */
typedef enum {
    ES_AGENT_UNNEEDED,
    ES_AGENT_MISSED, /* parts have refused the process, and would still take it with an agent */
    ES_AGENT_AWAITED,
} EsAgentNeed;

/* Unless this is ES_AGENT_UNNEEDED, offer the process again when its provider changes. */
EsAgentNeed es_capture_agent_need(const EsCapture *capture, const EsProcess *process);

/* The parts that await the agent in this process refuse it. `reason` may be NULL. */
void es_capture_stop_awaiting(EsCapture *capture, const EsProcess *process, const GError *reason);

/* For a process that ended before its interpreter was found. Call it when every capture has removed
 * the process, since any of them may have identified it. */
void es_capture_account_for_unseen(EsCapture *capture, const EsProcess *process);

/* Counts a loss that bears on every part. */
void es_capture_lose(EsCapture *capture, EsLoss reason, guint64 count);

/* All that was gathered since the previous call, with a part for each plan. The whole counts each
 * loss once, and a part has those that may bear on it. After `last`, the capture can only be freed.
 */
EsRecording *es_capture_take(EsCapture *capture, gboolean last);

/* The same, but a part has only its own loss, and the whole only that which they share. */
EsRecording *es_capture_take_apart(EsCapture *capture, gboolean last);

/* A cheaper es_capture_take(), which does not list the processes that still run. Unless it
 * `collects`, it has only what the sources have handed over by themselves. */
EsRecording *es_capture_take_rows(EsCapture *capture, gboolean collects);

/* How many interpreters it has traced so far. */
guint es_capture_traced(const EsCapture *capture);

/* Why it first refused an interpreter, or NULL. An optional part's refusal counts only if no part
 * took that interpreter. */
const GError *es_capture_refusal(const EsCapture *capture);

/* The same two for the part of one plan. */
typedef struct {
    guint traced;
    const GError *refusal;
    gboolean awaits_agent; /* in some process */
    guint making_do;       /* how many of those it traces meanwhile in another way */
} EsPartState;

EsPartState es_capture_part(const EsCapture *capture, guint plan);

/* For sources: another source of the same capture, or NULL. */
EsSource *es_source_peer(const EsSource *source, const EsSourceType *type);

/* For sources: takes back a process that was added, and has turned out not to be traceable. */
void es_source_disown(EsSource *source, const EsProcess *process, const GError *reason);
