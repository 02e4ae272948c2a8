#include "serve/mix.h"

#include "recording/merge.h"

/* Each fold ignores the tallies of the others. Without --live, `calls` and `gil` have state. */
static const struct {
    const char *verb;
    const EsProbeVerb *probes;
} parts[] = {
    {"calls", &es_calls_verb}, {"opcodes", &es_opcodes_verb}, {"allocs", &es_allocs_verb},
    {"gc", &es_gc_verb},       {"gil", &es_gil_verb},
};

static void add_tables(EsRecording *recording)
{
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        for (const EsSchema *const *schema = es_schemas_of(parts[i].verb); *schema; schema++)
            es_recording_need_table(recording, *schema);
}

/* Each interval's recording begins with no tables. */
static EsProbes *with_tables(EsProbes *probes)
{
    if (!es_probes_recording(probes)->tables->len)
        add_tables(es_probes_recording(probes));
    return probes;
}

static void inspect(void *probes, const EsProcess *process, const EsControl *control,
                    const struct evalsnoop_slot *slot)
{
    es_gil_verb.inspect(with_tables(probes), process, control, slot);
}

static void collected(EsProbes *probes, gboolean last)
{
    es_gil_verb.collected(with_tables(probes), last);
}

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        parts[i].probes->fold(with_tables(probes), key, tally);
}

/* An interpreter that lacks some of the features still gives the others. */
static gboolean check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    return es_image_check_probes(image, 0, error);
}

void es_mix_init(EsMix *mix)
{
    mix->probes = (EsProbeVerb){
        .configure = es_allocs_verb.configure,
        .new_state = es_calls_verb.new_state,
        .free_state = es_calls_verb.free_state,
        .guest = &es_gil_verb,
        .fold = fold,
    };
    if (g_strv_contains(mix->verbs, "gil")) {
        mix->probes.added = es_gil_verb.added;
        mix->probes.inspect = inspect;
        mix->probes.ended = es_gil_verb.ended;
        mix->probes.collected = collected;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        if (g_strv_contains(mix->verbs, parts[i].verb))
            mix->probes.features |= parts[i].probes->features;
    mix->collector = (EsCollector)ES_PROBE_COLLECTOR(&mix->probes);
    mix->collector.check = check;
    mix->verb = es_verb_allocs;
    mix->verb.collector = &mix->collector;
    mix->verb.view_options = es_function_options;
}

static gboolean has_table(const EsMix *mix, const EsSchema *wanted)
{
    for (const char *const *verb = mix->verbs; *verb; verb++)
        for (const EsSchema *const *schema = es_schemas_of(*verb); *schema; schema++)
            if (*schema == wanted)
                return TRUE;
    return FALSE;
}

void es_mix_tidy(const EsMix *mix, EsRecording *recording)
{
    add_tables(recording);
    for (guint i = recording->tables->len; i--;)
        if (!has_table(mix, es_table_schema(recording->tables->pdata[i])))
            g_ptr_array_remove_index(recording->tables, i);
}
