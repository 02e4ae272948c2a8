#include "collect/probes/probes.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/probes/targets.h"
#include "collect/probes/ticks.h"
#include "target/host.h"

enum {
    DETAILS_PER_ROW = 4,
    SPARE_NAMES = 1 << 16, /* so that a small --max-entries does not leave its rows unnamed */
};

const EsOption es_probe_options[] = {
    {"max-entries", 0, ES_OPTION_NUMBER, "N", "room in the kernel's maps, and rows in each table",
     "65536", 1, 1 << 24},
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
    void *state;
    guint max_rows;
    EsNames *names;
    EsLedger *ledger;
    EsKernel *kernel;
    EsTargets *targets;
    guint drain_source;
    struct es_overflow reported;
};

void *es_probes_state(const EsProbes *probes)
{
    return probes->state;
}

EsRecording *es_probes_recording(const EsProbes *probes)
{
    return probes->tracer->recording;
}

const EsName *es_probes_name(EsProbes *probes, guint64 id)
{
    return es_names_find(probes->names, id, probes->tracer->recording);
}

static gboolean add_within(EsTable *table, const EsCell *row, guint max_rows)
{
    if (es_table_size(table) >= max_rows && !es_table_find(table, row))
        return FALSE;
    es_table_add(table, row);
    return TRUE;
}

gboolean es_probes_add_row(EsProbes *probes, const EsSchema *schema, const EsCell *row,
                           guint64 events)
{
    EsRecording *recording = probes->tracer->recording;
    if (add_within(es_recording_table(recording, schema), row, probes->max_rows))
        return TRUE;
    es_recording_lose(recording, ES_LOSS_TABLE_FULL, events);
    return FALSE;
}

void es_probes_add_detail(EsProbes *probes, const EsSchema *schema, const EsCell *row,
                          guint64 events)
{
    EsRecording *recording = probes->tracer->recording;
    if (!add_within(es_recording_table(recording, schema), row, probes->max_rows * DETAILS_PER_ROW))
        es_recording_lose_named(recording, "details", events);
}

static void fold(const struct es_tally_key *key, const struct es_tally *tally, void *context)
{
    EsProbes *probes = context;
    if ((key->key.tag & EVALSNOOP_TAG_KIND) == EVALSNOOP_KIND_NO_MEMORY)
        es_recording_lose(probes->tracer->recording, ES_LOSS_TARGET_MEMORY, tally->count);
    else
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

static void on_notice(guint64 kind, const void *data, gsize size, void *context)
{
    EsProbes *probes = context;
    if (kind == ES_NOTICE_NAME)
        es_names_add(probes->names, data, size, probes->tracer->recording);
    else if (kind == ES_NOTICE_FILLING && !probes->drain_source)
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

gboolean es_probes_check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    const EsProbeVerb *verb = tracer->collector->data;
    return es_image_check_probes(image, verb->features, error);
}

gboolean es_probes_open(EsTracer *tracer, GError **error)
{
    EsTickSample began = es_ticks_sample();
    EsProbes *probes = tracer->state = g_new0(EsProbes, 1);
    probes->tracer = tracer;
    probes->verb = tracer->collector->data;
    probes->state = probes->verb->new_state ? probes->verb->new_state() : NULL;
    probes->max_rows = es_options_number(tracer->options, "max-entries");
    probes->names = es_names_new(probes->max_rows + SPARE_NAMES);
    probes->ledger = es_ledger_new();

    struct evalsnoop_slot request = {
        .token = (guint64)g_random_int() << 32 | g_random_int() | 1,
        .features = probes->verb->features,
        .flags = es_options_given(tracer->options, "no-children") ? EVALSNOOP_SLOT_NO_CHILDREN : 0,
        .tracer_pid = getpid(),
    };
    if (!write_patterns(es_options_list(tracer->options, "function"), &request, error) ||
        !es_host_check_uprobes(error) ||
        !(probes->kernel = es_kernel_new(tracer, request.token, on_notice, probes, error)))
        return FALSE;
    request.tick_scale = es_ticks_scale(began);
    probes->targets = es_targets_new(tracer, probes->kernel, probes->ledger, &request);
    return TRUE;
}

void es_probes_close(EsTracer *tracer)
{
    EsProbes *probes = tracer->state;
    g_clear_handle_id(&probes->drain_source, g_source_remove);
    g_clear_pointer(&probes->targets, es_targets_free);
    g_clear_pointer(&probes->kernel, es_kernel_free);
    g_hash_table_unref(probes->ledger);
    es_names_free(probes->names);
    if (probes->state)
        probes->verb->free_state(probes->state);
    g_free(probes);
}

gboolean es_probes_add(EsTracer *tracer, const EsProcess *process, GError **error)
{
    return es_targets_add(((EsProbes *)tracer->state)->targets, process, error);
}

gboolean es_probes_remove(EsTracer *tracer, const EsProcess *process)
{
    return es_targets_remove(((EsProbes *)tracer->state)->targets, process);
}

/* What was reported from an advance is not lost when the real thing finds no room. */
static guint64 newly_lost(guint64 overflow, guint64 owed, __u64 *reported)
{
    guint64 lost = overflow - MIN(overflow, owed + *reported);
    *reported += lost;
    return lost;
}

void es_probes_collect(EsTracer *tracer, gboolean last)
{
    EsProbes *probes = tracer->state;
    (last ? es_targets_finish : es_targets_gather)(probes->targets);
    struct es_overflow overflow = es_kernel_overflow(probes->kernel);
    struct es_overflow owed = es_ledger_settle(probes->ledger, fold, probes);
    es_recording_lose(tracer->recording, ES_LOSS_TABLE_FULL,
                      newly_lost(overflow.events, owed.events, &probes->reported.events));
    es_recording_lose_named(tracer->recording, "details",
                            newly_lost(overflow.details, owed.details, &probes->reported.details));
    if (last && probes->verb->finish)
        probes->verb->finish(probes);
}
