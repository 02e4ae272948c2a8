#include "serve/captures.h"

#include "base/error.h"
#include "serve/metrics.h"
#include "sources/duty.h"
#include "verbs/allocs/allocs.h"
#include "verbs/calls/calls.h"
#include "verbs/gc/gc.h"
#include "verbs/gil/gil.h"
#include "verbs/opcodes/opcodes.h"
#include "verbs/profile/profile.h"

enum {
    SAMPLER,
    EXACT,
    DUTY,
    HEAP,
    CAPTURE_COUNT,
};

static const char *const names[] = {"sampler", "exact", "duty", "heap"};

struct EsCaptures {
    const EsServeConfig *config;
    EsSession *session;
    EsHarvester handle;
    void *context;
    GPtrArray *plans[CAPTURE_COUNT];
    EsCapture *running[CAPTURE_COUNT]; /* NULL for one with no plans */
    guint64 lost[CAPTURE_COUNT][ES_LOSS_COUNT];
    gboolean has_warned[2]; /* of a refusal; the second is of one for want of the agent */
    gboolean has_told_of_memory, has_told_of_gil;
};

static EsPlan *add_plan(EsCaptures *captures, guint capture, const EsVerb *verb)
{
    EsPlan *plan = es_tuned_plan(verb, &captures->config->tuning);
    plan->is_optional = TRUE; /* an interpreter that lacks some probes still gives the others */
    plan->config->per_process = TRUE;   /* so that each row can go to its service */
    plan->config->without_pairs = TRUE; /* thousands in each process, and no metric has them */
    if (verb == &es_gc_verb)
        plan->needs = es_gc_probed_needs;
    if (capture == DUTY)
        plan->config->duty = captures->config->duty;
    es_duty_apply(plan);
    g_ptr_array_add(captures->plans[capture], plan);
    return plan;
}

/* By default, only the probes that fire all the time are under the duty cycle. */
static void make_plans(EsCaptures *captures)
{
    const EsServeConfig *config = captures->config;
    guint costly = config->duty.on_ns ? DUTY : EXACT, cheap = config->has_duty ? costly : EXACT;
    add_plan(captures, SAMPLER, &es_profile_verb);
    add_plan(captures, costly, &es_opcodes_verb);
    EsAllocsConfig *allocs =
        (EsAllocsConfig *)add_plan(captures, config->heap ? HEAP : costly, &es_allocs_verb)->config;
    allocs->live = allocs->forgets_ended = config->heap;
    allocs->stacks = allocs->may_lack_stacks = !config->heap;
    add_plan(captures, cheap, &es_gc_verb);
    add_plan(captures, cheap, &es_gil_verb);
    if (config->tuning.functions)
        add_plan(captures, cheap, &es_calls_verb);
}

EsCaptures *es_captures_start(const EsServeConfig *config, EsSession *session, EsHarvester handle,
                              void *context, GError **error)
{
    EsCaptures *captures = g_new(EsCaptures, 1);
    *captures = (EsCaptures){config, session, handle, context};
    for (guint i = 0; i < CAPTURE_COUNT; i++)
        captures->plans[i] = g_ptr_array_new_with_free_func(g_free);
    make_plans(captures);
    for (guint i = 0; i < CAPTURE_COUNT; i++) {
        if (captures->plans[i]->len &&
            !(captures->running[i] = es_session_start(session, captures->plans[i], error))) {
            es_captures_stop(captures);
            return NULL;
        }
    }
    return captures;
}

void es_captures_stop(EsCaptures *captures)
{
    for (guint i = 0; i < CAPTURE_COUNT; i++) {
        if (captures->running[i]) {
            es_recording_free(es_session_take(captures->session, captures->running[i], TRUE));
            es_session_stop(captures->session, captures->running[i]);
        }
        g_ptr_array_unref(captures->plans[i]);
    }
    g_free(captures);
}

/* Otherwise what an interpreter cannot give would pass for zero. */
static void tell_once(const EsRecording *whole, const EsVerb *verb, const char *subject,
                      gboolean *has_told)
{
    const EsRecording *part = es_recording_part(whole, &verb->contents);
    const char *note = part && !*has_told ? es_recording_note(part) : NULL;
    if (note)
        es_say("note on the %s metrics: %s", subject, note);
    *has_told |= note != NULL;
}

static gboolean has_verb(const GPtrArray *plans, const EsVerb *verb)
{
    for (guint i = 0; i < plans->len; i++)
        if (((const EsPlan *)plans->pdata[i])->contents == &verb->contents)
            return TRUE;
    return FALSE;
}

static void harvest(EsCaptures *captures, const EsVerb *verb, gboolean is_current)
{
    for (guint i = 0; i < CAPTURE_COUNT; i++) {
        EsCapture *capture = captures->running[i];
        if (!capture || (verb && !has_verb(captures->plans[i], verb)))
            continue;
        g_autoptr(EsRecording) whole = verb ? es_capture_take_rows(capture, is_current && i != DUTY)
                                            : es_session_take(captures->session, capture, FALSE);
        /* A process that began during the take may have rows in it, so it must be known first. */
        es_session_update(captures->session);
        captures->handle(whole, i == DUTY, captures->context);
        for (EsLoss reason = 0; reason < ES_LOSS_COUNT; reason++)
            captures->lost[i][reason] += es_recording_loss(whole, reason);
        if (verb)
            continue;
        tell_once(whole, &es_allocs_verb, "memory", &captures->has_told_of_memory);
        tell_once(whole, &es_gil_verb, "GIL", &captures->has_told_of_gil);
        const GError *refusal = es_capture_refusal(capture);
        if (refusal && !captures->has_warned[es_lacks_agent(refusal)]) {
            es_say_error("warning: ", refusal);
            captures->has_warned[es_lacks_agent(refusal)] = TRUE;
        }
    }
}

void es_captures_harvest(EsCaptures *captures)
{
    harvest(captures, NULL, TRUE);
}

void es_captures_harvest_verb(EsCaptures *captures, const EsVerb *verb, gboolean is_current)
{
    harvest(captures, verb, is_current);
}

/* Every reason is written even at 0, since Prometheus sees no increase in a series' first value.
 * The time that --duty leaves out is intended, and would set off every alert on loss. */
static void write_loss(const EsCaptures *captures, GString *out)
{
    es_metrics_write_heading("lost_total", "counter", "What evalsnoop could not count, by reason",
                             out);
    for (guint i = 0; i < CAPTURE_COUNT; i++)
        for (EsLoss reason = 0; captures->running[i] && reason < ES_LOSS_COUNT; reason++)
            if (reason != ES_LOSS_DUTY_OFF)
                g_string_append_printf(
                    out,
                    "evalsnoop_lost_total{source=\"%s\",reason=\"%s\"," ES_HOST_LABEL
                    "} %" G_GUINT64_FORMAT "\n",
                    names[i], es_loss_key(reason), captures->lost[i][reason]);
}

static void write_duty(const EsCaptures *captures, GString *out)
{
    const EsDuty *duty = &captures->config->duty;
    es_metrics_write_heading("duty_ratio", "gauge",
                             "The share of the time for which these probes are armed", out);
    for (guint i = EXACT; i < CAPTURE_COUNT; i++)
        for (guint p = 0; p < captures->plans[i]->len; p++)
            g_string_append_printf(out,
                                   "evalsnoop_duty_ratio{probes=\"%s\"," ES_HOST_LABEL "} %g\n",
                                   ((const EsPlan *)captures->plans[i]->pdata[p])->contents->verb,
                                   i == DUTY ? (double)duty->on_ns / (double)duty->period_ns : 1);
}

void es_captures_write(const EsCaptures *captures, GString *out)
{
    write_loss(captures, out);
    write_duty(captures, out);
}
