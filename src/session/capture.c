#include "session/capture.h"

#include <string.h>

#include "agent/files.h"
#include "base/error.h"
#include "base/pool.h"
#include "base/units.h"
#include "session/agent_hints.h"
#include "session/capture_state.h"
#include "session/launch.h"

static EsSource *find_source(const EsCapture *capture, const EsSourceType *type)
{
    for (guint i = 0; i < capture->sources->len; i++)
        if (((EsSource *)capture->sources->pdata[i])->type == type)
            return capture->sources->pdata[i];
    return NULL;
}

EsSource *es_source_peer(const EsSource *source, const EsSourceType *type)
{
    return find_source(source->capture, type);
}

static void source_free(gpointer data)
{
    EsSource *source = data;
    if (source->state)
        source->type->close(source);
    g_ptr_array_unref(source->subscriptions);
    es_recording_free(source->losses);
    g_free(source);
}

static void subscribe(EsCapture *capture, Part *part, const EsNeed *need, const EsScope *scope,
                      EsFollower *follower)
{
    EsSource *source = find_source(capture, need->source);
    if (!source) {
        source = g_new(EsSource, 1);
        *source =
            (EsSource){need->source, capture,           scope,
                       follower,     g_ptr_array_new(), es_recording_new(&es_record_contents)};
        g_ptr_array_insert(capture->sources, need->source->attaches ? -1 : 0, source);
    }
    EsSubscription *subscription = g_new(EsSubscription, 1);
    *subscription = (EsSubscription){&part->base, need, source, part->base.plan->config};
    g_ptr_array_add(source->subscriptions, subscription);
    g_ptr_array_add(part->subscriptions, subscription);
}

static EsRecording *new_recording(const EsContents *contents, const EsScope *scope)
{
    EsRecording *recording = es_recording_new(contents);
    recording->host = es_intern_for_ever(g_get_host_name(), strlen(g_get_host_name()));
    json_object_update(recording->settings, scope->settings);
    return recording;
}

EsCapture *es_capture_new(GPtrArray *plans, const EsScope *scope, EsFollower *follower,
                          GError **error)
{
    g_autoptr(EsCapture) capture = g_new(EsCapture, 1);
    *capture = (EsCapture){g_ptr_array_ref(plans),
                           g_new0(Part, plans->len),
                           g_ptr_array_new_with_free_func(source_free),
                           new_recording(&es_record_contents, scope),
                           es_recording_new(&es_record_contents),
                           .scope = scope,
                           .lacks = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    FOR_EACH_PART (part, capture) {
        const EsPlan *plan = plans->pdata[part - capture->parts];
        *part = (Part){{plan, new_recording(plan->contents, scope)},
                       g_ptr_array_new_with_free_func(g_free),
                       g_hash_table_new(NULL, NULL)};
        for (const EsOption *const *group = plan->options; *group; group++)
            es_options_describe(*group, plan->config, part->base.recording->settings);
        for (const EsNeed *need = plan->needs; need->source; need++)
            subscribe(capture, part, need, scope, follower);
    }
    for (guint i = 0; i < capture->sources->len; i++) {
        EsSource *source = capture->sources->pdata[i];
        if (!source->type->open(source, error))
            return NULL;
    }
    /* Attaching takes longer than `python -V` does, so it is done before the command is launched.
     */
    EsInterpreter launched = es_command_interpreter(scope->command);
    if (launched.image && !es_capture_expect(capture, &launched, error))
        return NULL;
    capture->since_ns = es_now_ns();
    capture->whole->start_unix_ns = (guint64)g_get_real_time() * 1000;
    FOR_EACH_PART (part, capture)
        part->base.recording->start_unix_ns = capture->whole->start_unix_ns;
    return g_steal_pointer(&capture);
}

void es_capture_free(EsCapture *capture)
{
    g_ptr_array_unref(capture->sources);
    FOR_EACH_PART (part, capture) {
        es_recording_free(part->base.recording);
        g_ptr_array_unref(part->subscriptions);
        g_hash_table_unref(part->traced);
        g_clear_error(&part->refusal);
        g_clear_error(&part->verdict);
    }
    g_free(capture->parts);
    g_hash_table_unref(capture->lacks);
    g_ptr_array_unref(capture->plans);
    es_recording_free(capture->whole);
    es_recording_free(capture->losses);
    g_clear_error(&capture->refusal);
    g_free(capture);
}

/* Which parts take a process */

static void judge(const EsCapture *capture, const EsInterpreter *interpreter)
{
    FOR_EACH_PART (part, capture) {
        g_clear_error(&part->verdict);
        es_plan_check(part->base.plan, interpreter, &part->verdict);
        part->sits_out = FALSE;
    }
}

/* A process that comes a second time concerns only the parts that lacked the agent in it. */
static void judge_process(const EsCapture *capture, const EsProcess *process)
{
    judge(capture, &process->interpreter);
    const Lack *lack = g_hash_table_lookup(capture->lacks, process);
    FOR_EACH_PART (part, capture)
        part->sits_out = lack && !(lack->parts & bit_of(capture, part));
}

/* The verdict that counts against the capture as a whole, or NULL. */
static const GError *overall_verdict(const EsCapture *capture)
{
    gboolean is_taken = FALSE;
    const GError *chosen = capture->parts->verdict;
    FOR_EACH_PART (part, capture) {
        if (part->verdict && !part->base.plan->is_optional)
            return part->verdict;
        is_taken |= !part->verdict;
        if (es_lacks_agent(part->verdict))
            chosen = part->verdict; /* it has the easiest remedy */
    }
    return is_taken ? NULL : chosen;
}

gboolean es_capture_check(const EsCapture *capture, const EsInterpreter *interpreter,
                          GError **error)
{
    judge(capture, interpreter);
    if (!overall_verdict(capture))
        return TRUE;
    g_propagate_error(error, g_error_copy(overall_verdict(capture)));
    return es_lacks_agent(overall_verdict(capture)) ? es_explain_no_preload(error) : FALSE;
}

static gboolean wants(const EsSubscription *subscription, const EsInterpreter *interpreter)
{
    const Part *part = (const Part *)subscription->part;
    return !part->verdict && !part->sits_out && es_need_applies(subscription->need, interpreter);
}

/* Marks the subscriptions that want this interpreter as used, and returns whether there are any. */
static gboolean use(const EsSource *source, const EsInterpreter *interpreter)
{
    gboolean is_wanted = FALSE;
    for (guint i = 0; i < source->subscriptions->len; i++) {
        EsSubscription *subscription = source->subscriptions->pdata[i];
        if (wants(subscription, interpreter))
            is_wanted = subscription->is_used = TRUE;
    }
    return is_wanted;
}

static void fail_subscribers(const EsSource *source, const EsProcess *process, const GError *reason)
{
    for (guint i = 0; i < source->subscriptions->len; i++) {
        const EsSubscription *subscription = source->subscriptions->pdata[i];
        if (wants(subscription, &process->interpreter))
            ((Part *)subscription->part)->verdict = g_error_copy(reason);
    }
}

static void keep_first(GError **refusal, const EsProcess *process, const GError *reason)
{
    if (!*refusal)
        g_propagate_prefixed_error(refusal, g_error_copy(reason),
                                   "cannot trace PID %u: ", process->pid);
}

static void refuse(Part *part, const EsProcess *process, const GError *reason)
{
    part->refused++;
    keep_first(&part->refusal, process, reason);
}

static void refuse_overall(EsCapture *capture, const EsProcess *process, const GError *reason)
{
    es_recording_lose(capture->whole, ES_LOSS_UNTRACED, 1);
    keep_first(&capture->refusal, process, reason);
}

gboolean es_capture_expect(EsCapture *capture, const EsInterpreter *interpreter, GError **error)
{
    judge(capture, interpreter);
    for (guint i = 0; i < capture->sources->len; i++) {
        EsSource *source = capture->sources->pdata[i];
        if (source->type->expect && use(source, interpreter) &&
            !source->type->expect(source, interpreter, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean applies_to_any(const EsSource *source, const EsInterpreter *interpreter)
{
    for (guint i = 0; i < source->subscriptions->len; i++)
        if (es_need_applies(((const EsSubscription *)source->subscriptions->pdata[i])->need,
                            interpreter))
            return TRUE;
    return FALSE;
}

/* Returns the first failure of a source, which no part being optional excuses. */
static GError *add_to_sources(const EsCapture *capture, const EsProcess *process)
{
    GError *failure = NULL;
    for (guint i = 0; i < capture->sources->len; i++) {
        EsSource *source = capture->sources->pdata[i];
        g_autoptr(GError) reason = NULL;
        if (source->type->release && !applies_to_any(source, &process->interpreter))
            source->type->release(source, process);
        if (!use(source, &process->interpreter) || source->type->add(source, process, &reason))
            continue;
        fail_subscribers(source, process, reason);
        if (!failure)
            failure = g_steal_pointer(&reason);
    }
    return failure;
}

/* Whether the part makes do without the agent here, and would take it if it came. */
static gboolean hopes_for_agent(const Part *part, const EsInterpreter *interpreter)
{
    return es_plan_prefers_agent(part->base.plan, interpreter) &&
           interpreter->provider.verdict == EVALSNOOP_VERDICT_NONE &&
           es_agent_suits(interpreter->image, NULL);
}

/* Acts on the parts' verdicts. No process is counted as untraced twice. */
static void conclude(EsCapture *capture, const EsProcess *process, const GError *failure)
{
    const Lack *earlier = g_hash_table_lookup(capture->lacks, process);
    Lack lack = {0, earlier && earlier->is_refused, earlier && earlier->is_lost};
    FOR_EACH_PART (part, capture) {
        if (part->sits_out)
            continue;
        if (es_lacks_agent(part->verdict)) {
            lack.parts |= bit_of(capture, part);
            g_clear_error(&part->verdict);
        } else if (!part->verdict) {
            part->traced_ever += g_hash_table_add(part->traced, (gpointer)process);
            lack.parts |= hopes_for_agent(part, &process->interpreter) ? bit_of(capture, part) : 0;
        } else if (!lack.is_refused) {
            refuse(part, process, part->verdict);
        }
    }
    const GError *overall = failure ? failure : overall_verdict(capture);
    if (overall && !lack.is_lost)
        refuse_overall(capture, process, overall);
    lack.is_lost |= overall != NULL;
    if (lack.parts)
        g_hash_table_insert(capture->lacks, (gpointer)process, g_memdup2(&lack, sizeof lack));
    else
        g_hash_table_remove(capture->lacks, process);
}

gboolean es_capture_offer(EsCapture *capture, const EsProcess *process, GError **error)
{
    if (capture->has_finished)
        return TRUE;
    judge_process(capture, process);
    g_autoptr(GError) failure = add_to_sources(capture, process);
    gboolean is_taken = FALSE;
    FOR_EACH_PART (part, capture)
        is_taken |= !part->verdict || es_lacks_agent(part->verdict);
    if (!is_taken && error)
        *error = g_error_copy(failure ? failure : overall_verdict(capture));
    else
        conclude(capture, process, failure);
    return is_taken;
}

EsAgentNeed es_capture_agent_need(const EsCapture *capture, const EsProcess *process)
{
    const Lack *lack = g_hash_table_lookup(capture->lacks, process);
    return !lack ? ES_AGENT_UNNEEDED : lack->is_refused ? ES_AGENT_MISSED : ES_AGENT_AWAITED;
}

void es_capture_stop_awaiting(EsCapture *capture, const EsProcess *process, const GError *reason)
{
    Lack *lack = g_hash_table_lookup(capture->lacks, process);
    if (!lack || lack->is_refused)
        return;
    judge_process(capture, process);
    FOR_EACH_PART (part, capture) {
        if (reason && capture->scope->inject && !part->sits_out && !part->verdict)
            es_say("warning: `%s` goes on without the agent in PID %u: %.*s",
                   part->base.plan->contents->verb, process->pid,
                   (int)strcspn(reason->message, "\n"), reason->message);
        if (part->sits_out || !part->verdict)
            continue;
        if (reason) {
            g_error_free(part->verdict);
            part->verdict = g_error_copy(reason);
        }
        es_add_ways_in(&part->verdict, capture->scope, process);
        refuse(part, process, part->verdict);
    }
    lack->is_refused = TRUE;
    if (overall_verdict(capture) && !lack->is_lost) {
        refuse_overall(capture, process, overall_verdict(capture));
        lack->is_lost = TRUE;
    }
}

void es_source_disown(EsSource *source, const EsProcess *process, const GError *reason)
{
    for (guint i = 0; i < source->subscriptions->len; i++) {
        const EsSubscription *subscription = source->subscriptions->pdata[i];
        Part *part = (Part *)subscription->part;
        if (es_need_applies(subscription->need, &process->interpreter) &&
            g_hash_table_remove(part->traced, process)) {
            part->traced_ever--;
            refuse(part, process, reason);
        }
    }
    refuse_overall(source->capture, process, reason);
}

/* The end of a process */

void es_capture_list_process(const Part *part, const EsProcess *process, EsRecording *recording)
{
    const EsInterpreter *interpreter = &process->interpreter;
    EsProcessInfo *listed = es_recording_add_process(recording, process->id, process->command,
                                                     interpreter->image->runtime);
    listed->has_agent =
        es_interpreter_is_stock(interpreter) && es_provider_counts(&interpreter->provider);
    listed->is_unprobed = es_plan_stands_in_for(part->base.plan, interpreter) != 0;
    listed->lacks_gil = listed->is_unprobed && process->lacks_gil;
    es_service_set(&listed->service, &process->service);
}

/* The source whose word counts for this part: that of its first need that applies. */
static const EsSource *chief_source(const Part *part, const EsInterpreter *interpreter)
{
    for (guint i = 0; i < part->subscriptions->len; i++) {
        const EsSubscription *subscription = part->subscriptions->pdata[i];
        if (es_need_applies(subscription->need, interpreter))
            return subscription->source;
    }
    return NULL;
}

/* It ran a binary that had no probes attached yet, and could not wait for us. */
static GError *missed_error(const char *what)
{
    GError *error = NULL;
    es_set_error(&error, ES_ERROR_FAILED,
                 "launch it with `evalsnoop VERB -- COMMAND`, and do not suspend evalsnoop",
                 "it ran %s, and ended before evalsnoop could attach to that", what);
    return error;
}

/* Accounts for a process that has ended while parts awaited its agent. A fork whose agent was never
 * heard has either run nothing, or is missing along with its parent, which is reported. */
static void end_awaiting(EsCapture *capture, const EsProcess *process)
{
    const EsProvider *provider = &process->interpreter.provider;
    gboolean had_agent = process->ending == ES_ENDING_PROBED;
    if (es_provider_counts(provider) ||
        (capture->scope->command && es_process_ran_no_bytecode(process))) {
        judge_process(capture, process);
        FOR_EACH_PART (part, capture)
            if (es_lacks_agent(part->verdict))
                g_clear_error(&part->verdict);
        conclude(capture, process, NULL);
    } else if (!had_agent || process->origin != ES_ORIGIN_FORK) {
        g_autoptr(GError) reason = had_agent ? missed_error("the agent") : NULL;
        es_capture_stop_awaiting(capture, process, reason);
    }
}

gboolean es_capture_remove(EsCapture *capture, const EsProcess *process)
{
    g_autoptr(GPtrArray) witnesses = g_ptr_array_new(); /* the sources that say that it belongs */
    for (guint i = 0; i < capture->sources->len && !capture->has_finished; i++) {
        EsSource *source = capture->sources->pdata[i];
        if (source->type->remove(source, process))
            g_ptr_array_add(witnesses, source);
    }
    if (es_capture_agent_need(capture, process) == ES_AGENT_AWAITED)
        end_awaiting(capture, process);
    g_hash_table_remove(capture->lacks, process);
    FOR_EACH_PART (part, capture)
        if (g_hash_table_remove(part->traced, process) &&
            g_ptr_array_find(witnesses, chief_source(part, &process->interpreter), NULL))
            es_capture_list_process(part, process, part->base.recording);
    return witnesses->len > 0;
}

static void refuse_as_missed(EsCapture *capture, const EsProcess *process)
{
    g_autoptr(GError) error = missed_error("a probed interpreter or the agent");
    gboolean is_missed = FALSE;
    FOR_EACH_PART (part, capture) {
        if (es_plan_attaches(part->base.plan)) {
            refuse(part, process, error);
            is_missed = TRUE;
        }
    }
    if (is_missed)
        refuse_overall(capture, process, error);
}

void es_capture_account_for_unseen(EsCapture *capture, const EsProcess *process)
{
    if (!process->interpreter.image) {
        if (process->ending == ES_ENDING_PROBED && process->origin == ES_ORIGIN_EXEC &&
            !capture->has_finished)
            refuse_as_missed(capture, process);
        return;
    }
    /* It armed itself, and was gone before we could look. */
    judge(capture, &process->interpreter);
    FOR_EACH_PART (part, capture) {
        if (part->verdict) {
            refuse(part, process, part->verdict);
        } else {
            part->traced_ever++;
            es_capture_list_process(part, process, part->base.recording);
        }
    }
    if (overall_verdict(capture))
        refuse_overall(capture, process, overall_verdict(capture));
}
