#include "sources/probes/probes.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "sources/probes/armed.h"
#include "sources/probes/ticks.h"
#include "target/host.h"

/* Reading what a process has not sent takes some 30 microseconds. With hundreds of them, doing that
 * each second would be most of our cost. */
#define REST_PER_PROCESS_NS (30 * ES_MILLISECOND)
#define LONGEST_REST_FOR_PROCESSES_NS (10 * ES_SECOND)

enum {
    COLLECT_EVENTS_EVERY_MS = 100,
    REST_PER_TALLY_NS = 160000, /* about forty times what it takes to collect one */
    RECORDS_PER_FUNCTION = 8, /* one for its entries, and one for each caller and octave of times */
    MAX_POOLED_ENTRIES = 1 << 18, /* the maps hold the sum of what the verbs ask for, up to this */
    SPARE_NAMES = 1 << 16, /* so that a small --max-entries does not leave its rows unnamed */
};

typedef struct {
    struct evalsnoop_slot request;
    guint max_entries, max_rows;
    EsNames *names;
    EsPending *pending;
    EsMaps *maps; /* this and the next two are NULL until the BPF program is loaded */
    EsArmed *armed;
    EsEventOrder *order;
    guint64 epoch_ns;
    guint64 rests_until_ns;
    guint drain_idle, events_timer;
    struct es_overflow reported; /* how much of the overflow has been counted as lost */
} Probes;

#define FOR_EACH_SUBSCRIPTION(sub, source)                                                 \
    for (EsSubscription **at = (EsSubscription **)(source)->subscriptions->pdata, *sub;    \
         (gpointer *)at < (source)->subscriptions->pdata + (source)->subscriptions->len && \
         (sub = *at);                                                                      \
         at++)

static Probes *probes_of(const EsSource *source)
{
    return source->state;
}

static const EsProbeConsumer *consumer_of(const EsSubscription *sub)
{
    return sub->need->consumer;
}

/* For consumers */

EsNames *es_probes_names(const EsSource *probes)
{
    return probes_of(probes)->names;
}

const EsName *es_probes_name(const EsSubscription *sub, guint64 id)
{
    return es_names_find(es_probes_names(sub->source), id, sub->part->recording);
}

const EsStack *es_probes_stack(const EsSubscription *sub, guint64 id)
{
    return es_names_stack(es_probes_names(sub->source), id, sub->part->recording);
}

const EsName *es_probes_await_name(const EsSource *probes, guint64 id)
{
    if (!id)
        return NULL;
    if (!es_names_known(es_probes_names(probes), id) && probes_of(probes)->maps)
        es_maps_take_forwarded(probes_of(probes)->maps);
    return es_names_known(es_probes_names(probes), id);
}

guint64 es_probes_token(const EsSource *probes)
{
    return probes_of(probes)->request.token;
}

guint64 es_probes_epoch(const EsSource *probes)
{
    return probes_of(probes)->epoch_ns;
}

EsHistogram *es_tally_histogram(const struct es_tally_key *key, const struct es_tally *tally)
{
    EsHistogram *histogram = NULL;
    guint first_bucket = (key->key.tag >> EVALSNOOP_TAG_DETAIL_SHIFT) * EVALSNOOP_OCTAVE_BUCKETS;
    for (guint i = 0; i < EVALSNOOP_OCTAVE_BUCKETS; i++)
        es_histogram_add(&histogram, first_bucket + i, tally->buckets[i]);
    return histogram;
}

gboolean es_probes_have_overflowed(const EsSource *probes)
{
    return probes_of(probes)->reported.events > 0;
}

guint es_probes_state_room(const EsSubscription *sub)
{
    return es_part_max_rows(sub->part) * ES_DETAILS_PER_ENTRY + SPARE_NAMES;
}

/* Collecting */

static EsLoss loss_of_giving_up(guint64 verdict)
{
    return verdict == EVALSNOOP_VERDICT_JIT         ? ES_LOSS_AGENT_JIT
           : verdict == EVALSNOOP_VERDICT_ALLOCATOR ? ES_LOSS_AGENT_UNHOOKED
                                                    : ES_LOSS_AGENT_STOPPED;
}

static void fold(const struct es_tally_key *key, const struct es_tally *tally, void *context)
{
    EsSource *source = context;
    if ((key->key.tag & EVALSNOOP_TAG_KIND) == EVALSNOOP_KIND_NO_MEMORY)
        es_recording_lose(source->losses, ES_LOSS_TARGET_MEMORY, tally->count);
    if ((key->key.tag & EVALSNOOP_TAG_KIND) == EVALSNOOP_KIND_GAVE_UP)
        es_recording_lose(source->losses, loss_of_giving_up(key->key.id), tally->count);
    FOR_EACH_SUBSCRIPTION (sub, source)
        if (consumer_of(sub)->fold)
            consumer_of(sub)->fold(sub, key, tally);
}

/* Returns the overflow that is still to be counted as lost. Events that were reported provisionally
 * are not lost, even though their flush found no room. */
static guint64 newly_lost(guint64 overflow, guint64 provisional, __u64 *reported)
{
    guint64 lost = overflow - MIN(overflow, provisional + *reported);
    *reported += lost;
    return lost;
}

static void collect_once(EsSource *source, gboolean last)
{
    Probes *probes = source->state;
    (last ? es_armed_finish : es_armed_gather)(probes->armed);
    probes->rests_until_ns =
        es_now_ns() + (guint64)g_hash_table_size(probes->pending) * REST_PER_TALLY_NS +
        MIN(es_armed_count(probes->armed) * REST_PER_PROCESS_NS, LONGEST_REST_FOR_PROCESSES_NS);
    struct es_overflow overflow = es_maps_overflow(probes->maps);
    struct es_overflow provisional = es_pending_settle(probes->pending, fold, source);
    if (last && (overflow.events || overflow.details)) {
        struct es_overflow stranded = es_pending_stranded(probes->pending);
        overflow.events += stranded.events;
        overflow.details += stranded.details;
    }
    es_recording_lose(source->losses, ES_LOSS_TABLE_FULL,
                      newly_lost(overflow.events, provisional.events, &probes->reported.events));
    es_recording_lose(source->losses, ES_LOSS_DETAILS,
                      newly_lost(overflow.details, provisional.details, &probes->reported.details));
    FOR_EACH_SUBSCRIPTION (sub, source) {
        if (consumer_of(sub)->inspect)
            es_armed_inspect(probes->armed, consumer_of(sub)->inspect, sub);
        if (consumer_of(sub)->collected)
            consumer_of(sub)->collected(sub, last);
    }
    es_names_forget_ended(probes->names, es_follower_processes(source->follower));
    if (last) {
        g_clear_handle_id(&probes->events_timer, g_source_remove);
        g_clear_handle_id(&probes->drain_idle, g_source_remove);
    }
}

static void collect(EsSource *source, gboolean last)
{
    if (!probes_of(source)->armed)
        return;
    /* The last collection disarms the processes, so an inspection needs one more before it. */
    FOR_EACH_SUBSCRIPTION (sub, source)
        if (last && consumer_of(sub)->inspect)
            collect_once(source, FALSE);
    collect_once(source, last);
}

/* The maps ask to be drained when they fill, so nothing is lost by a rest. */
static gboolean rests(const EsSource *source)
{
    return es_now_ns() < probes_of(source)->rests_until_ns;
}

static gboolean drain_early(gpointer context)
{
    EsSource *source = context;
    Probes *probes = source->state;
    probes->drain_idle = 0;
    es_maps_drain(probes->maps, probes->pending, source->losses);
    /* The drain may have brought counts that were already reported provisionally. Only a whole
     * collection subtracts those, so the tallies cannot simply be handed over here. */
    if (g_hash_table_size(probes->pending) > probes->max_rows)
        collect_once(source, FALSE);
    return G_SOURCE_REMOVE;
}

static void on_events(const EsRawEvents *events, void *source)
{
    FOR_EACH_SUBSCRIPTION (sub, (EsSource *)source)
        if (consumer_of(sub)->take_events)
            consumer_of(sub)->take_events(sub, events);
}

static void on_ended(guint64 process, void *source)
{
    FOR_EACH_SUBSCRIPTION (sub, (EsSource *)source)
        if (consumer_of(sub)->ended)
            consumer_of(sub)->ended(sub, process);
}

static gboolean on_events_timer(gpointer source)
{
    collect_once(source, FALSE);
    return G_SOURCE_CONTINUE;
}

static void on_forwarded(const struct es_forwarded *item, void *context)
{
    EsSource *source = context;
    Probes *probes = source->state;
    if (item->kind == ES_FORWARDED_NAME)
        es_names_add(probes->names, item, source->losses);
    else if (item->kind == ES_FORWARDED_EVENTS)
        es_event_order_add(probes->order, &(struct es_lane_key){item->process, item->lane},
                           (const void *)(item + 1), item->size / sizeof(struct evalsnoop_event));
    else if (!probes->drain_idle)
        probes->drain_idle = g_idle_add_full(G_PRIORITY_DEFAULT, drain_early, source, NULL);
}

/* The request */

static gboolean write_patterns(EsTexts patterns, struct evalsnoop_slot *request, GError **error)
{
    for (gsize used = 0; patterns && *patterns; patterns++) {
        gsize size = strlen(*patterns) + 1;
        if (used + size >= sizeof request->patterns)
            return es_misuse(error, "use fewer patterns, with * in them",
                             "the -f patterns are longer than %d bytes in all",
                             EVALSNOOP_PATTERN_BYTES - 2);
        memcpy(request->patterns + used, *patterns, size);
        used += size;
    }
    return TRUE;
}

void es_probes_count_under(const EsConfig *config, struct evalsnoop_slot *request)
{
    request->features |= config->functions ? EVALSNOOP_FEATURE_UNDER : 0;
}

static void add_to_request(const EsProbeConsumer *consumer, const EsConfig *config,
                           struct evalsnoop_slot *request)
{
    request->features |= consumer->features;
    if (consumer->configure)
        consumer->configure(config, request);
}

static guint64 required_features(const EsProbeConsumer *consumer, const EsConfig *config)
{
    struct evalsnoop_slot request = {0};
    add_to_request(consumer, config, &request);
    return request.features & ~(consumer->optional ? consumer->optional(config) : 0);
}

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    return es_features_check(interpreter, required_features(need->consumer, plan->config), error);
}

static gboolean takes_agent(const EsPlan *plan, const EsNeed *need)
{
    return !(required_features(need->consumer, plan->config) & ~(guint64)ES_AGENT_FEATURES);
}

/* An interpreter turns on whichever of a slot's features it has. A subscriber that gets none of its
 * own merely stays empty. One that got only some would count wrongly, such as by seeing objects
 * allocated and never freed, so then the process is refused for all subscribers. */
static gboolean check_sharing(const EsSource *source, const EsInterpreter *interpreter,
                              GError **error)
{
    guint64 offered = interpreter->provider.image->probes.features;
    if (es_interpreter_is_stock(interpreter))
        offered &= es_agent_features_in(interpreter->image);
    FOR_EACH_SUBSCRIPTION (sub, source) {
        guint64 features = required_features(consumer_of(sub), sub->config);
        if (features & offered && !es_features_check(interpreter, features, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean load(EsSource *source, GError **error)
{
    Probes *probes = source->state;
    struct evalsnoop_slot *request = &probes->request;
    if (probes->armed)
        return TRUE;
    EsTickSample began = es_ticks_sample();
    const EsConfig *config = ((EsSubscription *)source->subscriptions->pdata[0])->config;
    gboolean per_process = config->per_process;
    EsMapsSetup setup = {source->follower, request, probes->max_entries, per_process,
                         config->without_pairs};
    if (!es_host_check_uprobes(error) ||
        !(probes->maps = es_maps_new(&setup, on_forwarded, source, error)))
        return FALSE;
    request->tick_scale = es_ticks_scale(began);
    probes->epoch_ns = es_ticks_epoch(request->tick_scale);
    EsRecording *const *losses = &source->losses;
    FOR_EACH_SUBSCRIPTION (sub, source)
        losses = consumer_of(sub)->take_events ? &sub->part->recording : losses;
    probes->order = es_event_order_new(losses, probes->maps, on_events, on_ended, source);
    probes->armed =
        es_armed_new(source, probes->maps, probes->pending, probes->order, request, per_process);
    if (request->features & EVALSNOOP_FEATURE_TRACE)
        probes->events_timer = g_timeout_add(COLLECT_EVENTS_EVERY_MS, on_events_timer, source);
    return TRUE;
}

/* Whether an interpreter that is there already needs the probes. */
static gboolean is_needed_now(const EsSource *source)
{
    g_autoptr(GPtrArray) present = es_follower_interpreters(source->follower);
    FOR_EACH_SUBSCRIPTION (sub, source) {
        for (guint i = 0; i < present->len; i++)
            if (es_need_applies(sub->need, &((const EsProcess *)present->pdata[i])->interpreter))
                return TRUE;
    }
    return FALSE;
}

static gboolean open_probes(EsSource *source, GError **error)
{
    Probes *probes = source->state = g_new0(Probes, 1);
    struct evalsnoop_slot *request = &probes->request;
    *request = (struct evalsnoop_slot){
        .token = (guint64)g_random_int() << 32 | g_random_int() | 1,
        .tracer_pid = getpid(),
        .flags = source->scope->no_children ? EVALSNOOP_SLOT_NO_CHILDREN : 0,
    };
    EsTexts patterns = NULL;
    gboolean is_usual = FALSE;
    FOR_EACH_SUBSCRIPTION (sub, source) {
        add_to_request(consumer_of(sub), sub->config, request);
        guint own = sub->config->max_entries;
        probes->max_entries =
            MAX(MAX(probes->max_entries, own), MIN(probes->max_entries + own, MAX_POOLED_ENTRIES));
        probes->max_rows += es_part_max_rows(sub->part);
        /* The target can sum calls between flushes only if it has room for every busy function. */
        if (request->features & EVALSNOOP_FEATURE_CALLS && !request->held_records)
            request->held_records = own * RECORDS_PER_FUNCTION;
        /* A slot has one list of patterns, so the verbs of a capture that have any must agree. */
        if (!sub->need->is_rare && sub->config->functions)
            patterns = sub->config->functions;
        is_usual |= !sub->need->is_rare;
        sub->state = consumer_of(sub)->new_state ? consumer_of(sub)->new_state(sub) : NULL;
    }
    probes->names =
        es_names_new(probes->max_rows + SPARE_NAMES, es_follower_hides_arguments(source->follower));
    probes->pending = es_pending_new();
    if (is_usual)
        return write_patterns(patterns, request, error) && load(source, error);
    if (is_needed_now(source))
        load(source, NULL); /* if this fails, add() tries again and reports it */
    return TRUE;
}

static void close_probes(EsSource *source)
{
    Probes *probes = source->state;
    g_clear_handle_id(&probes->drain_idle, g_source_remove);
    g_clear_handle_id(&probes->events_timer, g_source_remove);
    g_clear_pointer(&probes->armed, es_armed_free);
    g_clear_pointer(&probes->order, es_event_order_free);
    g_clear_pointer(&probes->maps, es_maps_free);
    g_hash_table_unref(probes->pending);
    es_names_free(probes->names);
    FOR_EACH_SUBSCRIPTION (sub, source)
        if (sub->state)
            consumer_of(sub)->free_state(sub->state);
    g_free(probes);
}

/* Processes */

/* Failures are ignored here, because add() meets them again and reports them for the process. */
static gboolean expect(EsSource *source, const EsInterpreter *interpreter, GError **error)
{
    if (check_sharing(source, interpreter, NULL) && load(source, NULL))
        es_attach_to_image(es_maps_attachments(probes_of(source)->maps),
                           interpreter->provider.image, NULL);
    return TRUE;
}

static gboolean add(EsSource *source, const EsProcess *process, GError **error)
{
    Probes *probes = source->state;
    gboolean was_loaded = probes->armed != NULL;
    if (!check_sharing(source, &process->interpreter, error) || !load(source, error))
        return FALSE;
    if (es_armed_has(probes->armed, process))
        return TRUE; /* the sampler has added it */
    if (!was_loaded)
        es_armed_count_as_new(probes->armed, process);
    FOR_EACH_SUBSCRIPTION (sub, source)
        if (consumer_of(sub)->added)
            consumer_of(sub)->added(sub, process);
    return es_armed_add(probes->armed, process, error);
}

/* An agent that starts waits until its process is noted, even if another source serves there. Where
 * that other source only stands in, add() notes it, after the hand-over. */
static void release(EsSource *source, const EsProcess *process)
{
    FOR_EACH_SUBSCRIPTION (sub, source)
        if (es_plan_prefers_agent(sub->part->plan, &process->interpreter) &&
            process->interpreter.provider.verdict == EVALSNOOP_VERDICT_NONE)
            return;
    if (probes_of(source)->maps)
        es_maps_note_process(probes_of(source)->maps, process->id);
}

/* A stock interpreter without the agent leaves no sign of having run. In a launched command each
 * has the agent, and so waits to be seen. */
static gboolean may_have_lacked_agent(const EsSource *source, const EsProcess *process)
{
    return !source->scope->command && probes_of(source)->request.features & ES_AGENT_FEATURES &&
           process->ending == ES_ENDING_OTHER && es_process_went_unexamined(process);
}

static gboolean remove_process(EsSource *source, const EsProcess *process)
{
    es_recording_lose(source->losses, ES_LOSS_UNEXAMINED, may_have_lacked_agent(source, process));
    return probes_of(source)->armed && es_armed_remove(probes_of(source)->armed, process);
}

const EsSourceType es_probes_source = {
    .attaches = TRUE,
    .check = check,
    .takes_agent = takes_agent,
    .open = open_probes,
    .close = close_probes,
    .add = add,
    .release = release,
    .remove = remove_process,
    .collect = collect,
    .rests = rests,
    .expect = expect,
};
