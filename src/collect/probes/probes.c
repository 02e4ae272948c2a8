#include "collect/probes/probes.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "collect/probes/ticks.h"
#include "target/host.h"

enum {
    COLLECT_EVENTS_EVERY_MS = 100,
    REST_PER_TALLY_NS = 40000, /* about ten times what it takes to collect one */
    RECORDS_PER_FUNCTION = 8, /* one for its entries, and one for each caller and octave of times */
    SPARE_NAMES = 1 << 16,    /* so that a small --max-entries does not leave its rows unnamed */
};

const EsOption es_probe_options[] = {
    {"max-entries", 0, ES_OPTION_NUMBER, "N", "the most rows that a table grows to", "262144", 1,
     1 << 24},
    {NULL},
};

const EsOption es_function_options[] = {
    {"function", 'f', ES_OPTION_LIST, "GLOB",
     "only functions that match NAME or FILE:NAME; repeatable"},
    {NULL},
};

struct EsProbes {
    EsTracer *tracer;
    const EsProbeVerb *verb;
    void *state, *guest_state;
    guint64 token;
    guint max_rows;
    EsNames *names;
    EsLedger *ledger;
    EsKernel *kernel;
    EsTargets *targets;
    EsTimeline *timeline;
    guint64 epoch_ns; /* the Unix time at which the clock of events was 0 */
    guint64 rests_until_ns;
    guint drain_source, events_timer;
    struct es_overflow reported;
};

void *es_probes_state(const EsProbes *probes)
{
    return probes->state;
}

void *es_probes_state_of(const EsProbes *probes, const EsProbeVerb *verb)
{
    return verb == probes->verb->guest ? probes->guest_state : probes->state;
}

EsRecording *es_probes_recording(const EsProbes *probes)
{
    return probes->tracer->recording;
}

const EsName *es_probes_name(EsProbes *probes, guint64 id)
{
    return es_names_find(probes->names, id, probes->tracer->recording);
}

const EsName *es_probes_known_name(const EsProbes *probes, guint64 id)
{
    return es_names_known(probes->names, id);
}

EsNames *es_probes_names(const EsProbes *probes)
{
    return probes->names;
}

const EsFollower *es_probes_follower(const EsProbes *probes)
{
    return probes->tracer->follower;
}

const EsStack *es_probes_stack(EsProbes *probes, guint64 id)
{
    return es_names_stack(probes->names, id, probes->tracer->recording);
}

const EsOptions *es_probes_options(const EsProbes *probes)
{
    return probes->tracer->options;
}

guint64 es_probes_token(const EsProbes *probes)
{
    return probes->token;
}

void es_probes_take_names(EsProbes *probes)
{
    es_kernel_take_notices(probes->kernel);
}

void es_probes_count_as_new(EsProbes *probes, const EsProcess *process)
{
    es_targets_count_as_new(probes->targets, process);
}

guint64 es_probes_unix_time(const EsProbes *probes, guint64 time)
{
    return probes->epoch_ns + time;
}

EsHistogram *es_tally_histogram(const struct es_tally_key *key, const struct es_tally *tally)
{
    EsHistogram *histogram = NULL;
    guint first_bucket = (key->key.tag >> EVALSNOOP_TAG_DETAIL_SHIFT) * EVALSNOOP_OCTAVE_BUCKETS;
    for (guint i = 0; i < EVALSNOOP_OCTAVE_BUCKETS; i++)
        es_histogram_add(&histogram, first_bucket + i, tally->buckets[i]);
    return histogram;
}

gboolean es_probes_have_overflowed(const EsProbes *probes)
{
    return probes->reported.events > 0;
}

guint es_probes_state_room(const EsProbes *probes)
{
    return probes->max_rows * ES_DETAILS_PER_ENTRY + SPARE_NAMES;
}

gboolean es_probes_add_row(EsProbes *probes, const EsSchema *schema, const EsCell *row,
                           guint64 events)
{
    EsRecording *recording = probes->tracer->recording;
    if (es_table_add_within(es_recording_table(recording, schema), row, probes->max_rows))
        return TRUE;
    es_recording_lose(recording, ES_LOSS_TABLE_FULL, events);
    return FALSE;
}

void es_probes_add_detail(EsProbes *probes, const EsSchema *schema, const EsCell *row,
                          guint64 events)
{
    EsRecording *recording = probes->tracer->recording;
    if (!es_table_add_within(es_recording_table(recording, schema), row,
                             probes->max_rows * ES_DETAILS_PER_ENTRY))
        es_recording_lose(recording, ES_LOSS_DETAILS, events);
}

static void fold(const struct es_tally_key *key, const struct es_tally *tally, void *context)
{
    EsProbes *probes = context;
    if ((key->key.tag & EVALSNOOP_TAG_KIND) == EVALSNOOP_KIND_NO_MEMORY)
        es_recording_lose(probes->tracer->recording, ES_LOSS_TARGET_MEMORY, tally->count);
    else if (probes->verb->fold)
        probes->verb->fold(probes, key, tally);
}

static gboolean drain_early(gpointer context)
{
    EsProbes *probes = context;
    probes->drain_source = 0;
    es_kernel_drain(probes->kernel, probes->ledger, probes->tracer->recording);
    /* Settling takes a whole collection, which first takes back the advances made good here. */
    if (g_hash_table_size(probes->ledger) > probes->max_rows)
        es_probes_collect(probes->tracer, FALSE);
    return G_SOURCE_REMOVE;
}

static void on_events(const EsEvents *events, void *context)
{
    EsProbes *probes = context;
    if (probes->verb->take_events)
        probes->verb->take_events(probes, events);
}

static void on_ended(guint64 process, void *context)
{
    EsProbes *probes = context;
    if (probes->verb->ended)
        probes->verb->ended(probes, process);
}

static gboolean on_events_timer(gpointer tracer)
{
    es_probes_collect(tracer, FALSE);
    return G_SOURCE_CONTINUE;
}

static void on_notice(const struct es_forwarded *notice, void *context)
{
    EsProbes *probes = context;
    if (notice->kind == ES_FORWARDED_NAME)
        es_names_add(probes->names, notice, probes->tracer->recording);
    else if (notice->kind == ES_FORWARDED_EVENTS)
        es_timeline_add(probes->timeline, &(struct es_lane_key){notice->process, notice->lane},
                        (const void *)(notice + 1), notice->size / sizeof(struct evalsnoop_event));
    else if (!probes->drain_source)
        probes->drain_source = g_idle_add_full(G_PRIORITY_DEFAULT, drain_early, probes, NULL);
}

static gboolean write_patterns(char *const *patterns, struct evalsnoop_slot *request,
                               GError **error)
{
    for (gsize used = 0; *patterns; patterns++) {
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

static struct evalsnoop_slot request_of(const EsTracer *tracer)
{
    const EsProbeVerb *verb = tracer->collector->data;
    struct evalsnoop_slot request = {
        .features = verb->features,
        .flags = es_options_given(tracer->options, "no-children") ? EVALSNOOP_SLOT_NO_CHILDREN : 0,
    };
    if (verb->configure)
        verb->configure(tracer->options, &request);
    /* Calls combine only while every busy function has its records in the target. */
    if (request.features & EVALSNOOP_FEATURE_CALLS)
        request.held_records =
            es_options_number(tracer->options, "max-entries") * RECORDS_PER_FUNCTION;
    return request;
}

gboolean es_probes_check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    const EsProbeVerb *verb = tracer->collector->data;
    guint64 optional = verb->optional ? verb->optional(tracer->options) : 0;
    return es_image_check_probes(image, request_of(tracer).features & ~optional, error);
}

gboolean es_probes_open(EsTracer *tracer, GError **error)
{
    static const EsTimelineHandlers handlers = {on_events, on_ended};
    EsTickSample began = es_ticks_sample();
    const EsProbeVerb *verb = tracer->collector->data;
    EsProbes *probes = tracer->state = g_new0(EsProbes, 1);
    probes->tracer = tracer;
    probes->verb = verb;
    probes->max_rows =
        es_options_number(tracer->options, "max-entries") * MAX(verb->rows_per_entry, 1);
    probes->names =
        es_names_new(probes->max_rows + SPARE_NAMES, es_follower_hides_arguments(tracer->follower));
    probes->ledger = es_ledger_new();

    struct evalsnoop_slot request = request_of(tracer);
    request.token = probes->token = (guint64)g_random_int() << 32 | g_random_int() | 1;
    request.tracer_pid = getpid();
    if (!write_patterns(es_options_list(tracer->options, "function"), &request, error) ||
        (verb->new_state && !(probes->state = verb->new_state(tracer->options, error))) ||
        (verb->guest && !(probes->guest_state = verb->guest->new_state(tracer->options, error))) ||
        !es_host_check_uprobes(error) ||
        !(probes->kernel = es_kernel_new(tracer, &request, on_notice, probes, error)))
        return FALSE;
    request.tick_scale = es_ticks_scale(began);
    probes->epoch_ns = es_ticks_epoch(request.tick_scale);
    probes->timeline = es_timeline_new(tracer, probes->kernel, &handlers, probes);
    probes->targets =
        es_targets_new(tracer, probes->kernel, probes->ledger, probes->timeline, &request);
    if (verb->take_events)
        probes->events_timer = g_timeout_add(COLLECT_EVENTS_EVERY_MS, on_events_timer, tracer);
    return TRUE;
}

void es_probes_close(EsTracer *tracer)
{
    EsProbes *probes = tracer->state;
    g_clear_handle_id(&probes->drain_source, g_source_remove);
    g_clear_handle_id(&probes->events_timer, g_source_remove);
    g_clear_pointer(&probes->targets, es_targets_free);
    g_clear_pointer(&probes->timeline, es_timeline_free);
    g_clear_pointer(&probes->kernel, es_kernel_free);
    g_hash_table_unref(probes->ledger);
    es_names_free(probes->names);
    if (probes->state)
        probes->verb->free_state(probes->state);
    if (probes->guest_state)
        probes->verb->guest->free_state(probes->guest_state);
    g_free(probes);
}

void es_probes_expect(EsTracer *tracer, const EsImage *image)
{
    es_targets_expect(((EsProbes *)tracer->state)->targets, image);
}

gboolean es_probes_add(EsTracer *tracer, const EsProcess *process, GError **error)
{
    EsProbes *probes = tracer->state;
    if (probes->verb->added)
        probes->verb->added(probes, process);
    return es_targets_add(probes->targets, process, error);
}

gboolean es_probes_remove(EsTracer *tracer, const EsProcess *process)
{
    return es_targets_remove(((EsProbes *)tracer->state)->targets, process);
}

/* The maps ask to be drained when they fill, so nothing is lost by a rest. */
gboolean es_probes_rest(const EsTracer *tracer)
{
    return es_now_ns() < ((const EsProbes *)tracer->state)->rests_until_ns;
}

/* What was reported from an advance is not lost when the real thing finds no room. */
static guint64 newly_lost(guint64 overflow, guint64 owed, __u64 *reported)
{
    guint64 lost = overflow - MIN(overflow, owed + *reported);
    *reported += lost;
    return lost;
}

static void collect(EsTracer *tracer, gboolean last)
{
    EsProbes *probes = tracer->state;
    (last ? es_targets_finish : es_targets_gather)(probes->targets);
    probes->rests_until_ns =
        es_now_ns() + (guint64)g_hash_table_size(probes->ledger) * REST_PER_TALLY_NS;
    struct es_overflow overflow = es_kernel_overflow(probes->kernel);
    struct es_overflow owed = es_ledger_settle(probes->ledger, fold, probes);
    if (last && (overflow.events || overflow.details)) {
        struct es_overflow stranded = es_ledger_stranded(probes->ledger);
        overflow.events += stranded.events;
        overflow.details += stranded.details;
    }
    es_recording_lose(tracer->recording, ES_LOSS_TABLE_FULL,
                      newly_lost(overflow.events, owed.events, &probes->reported.events));
    es_recording_lose(tracer->recording, ES_LOSS_DETAILS,
                      newly_lost(overflow.details, owed.details, &probes->reported.details));
    if (probes->verb->inspect)
        es_targets_inspect(probes->targets, probes->verb->inspect, probes);
    if (probes->verb->collected)
        probes->verb->collected(probes, last);
    if (last) {
        g_clear_handle_id(&probes->events_timer, g_source_remove);
        g_clear_handle_id(&probes->drain_source, g_source_remove);
    }
}

void es_probes_collect(EsTracer *tracer, gboolean last)
{
    /* The last collection lets go of the processes, so it is too late to look into them. */
    if (last && ((const EsProbes *)tracer->state)->verb->inspect)
        collect(tracer, FALSE);
    collect(tracer, last);
}
