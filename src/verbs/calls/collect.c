#include "sources/probes/pending.h"
#include "sources/probes/probes.h"

/* The state is a ledger of calls begun less calls ended. What is left at the end is still open. */
static void *new_state(const EsOptions *options, GError **error)
{
    return es_ledger_new();
}

static void count_open(EsProbes *probes, const struct es_tally_key *key, guint64 change)
{
    struct es_tally_key function = {.key.id = key->key.id, .process = key->process};
    EsLedger *open = es_probes_state(probes);
    if (g_hash_table_size(open) >= es_probes_state_room(probes)) {
        es_recording_lose(es_probes_recording(probes), ES_LOSS_DETAILS, g_hash_table_size(open));
        g_hash_table_remove_all(open);
    }
    es_ledger_add(open, &function, &(struct es_tally){.count = change});
}

static void name_function(EsProbes *probes, guint64 id, EsCell *cells)
{
    const EsName *function = es_probes_name(probes, id);
    cells[0].text = function->name;
    cells[1].text = function->file;
    cells[2].number = function->line;
}

static gboolean add_function(EsProbes *probes, const struct es_tally_key *key, EsCell *row)
{
    row[ES_PROCESS_COLUMN].number = key->process;
    name_function(probes, key->key.id, &row[ES_FUNCTION_NAME]);
    return es_probes_add_row(probes, &es_functions_schema, row, row[ES_FUNCTION_CALLS].number);
}

/* Adds a function's figures to its row, and to the edge from its caller. */
static void add_timed(EsProbes *probes, const struct es_tally_key *key, EsCell *row)
{
    guint64 calls = row[ES_FUNCTION_CALLS].number, running = row[ES_FUNCTION_RUNNING].number;
    if (!(key->key.tag & EVALSNOOP_TAG_RECURSIVE)) {
        row[ES_FUNCTION_PRIMITIVE_CALLS].number = calls;
        row[ES_FUNCTION_CUMULATIVE].number = running;
    }
    if (!add_function(probes, key, row) || !key->key.other)
        return;
    gboolean primitive = !(key->key.tag & EVALSNOOP_TAG_RECURSIVE_EDGE);
    EsCell edge[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_EDGE_CALLS].number = calls,
        [ES_EDGE_PRIMITIVE_CALLS].number = primitive ? calls : 0,
        [ES_EDGE_RUNNING].number = running,
        [ES_EDGE_CUMULATIVE].number = primitive ? running : 0,
        [ES_EDGE_SELF] = row[ES_FUNCTION_SELF],
    };
    name_function(probes, key->key.other, &edge[ES_EDGE_CALLER_NAME]);
    name_function(probes, key->key.id, &edge[ES_EDGE_NAME]);
    es_probes_add_detail(probes, &es_edges_schema, edge, calls);
}

static void fold_returns(EsProbes *probes, const struct es_tally_key *key,
                         const struct es_tally *tally)
{
    g_autoptr(GArray) histogram = es_tally_histogram(key, tally);
    EsCell row[ES_MAX_COLUMNS] = {
        [ES_FUNCTION_CALLS].number = tally->count,
        [ES_FUNCTION_TOTAL].number = tally->sum[0],
        [ES_FUNCTION_RUNNING].number = key->key.tag & EVALSNOOP_TAG_SUSPENDED ? 0 : tally->sum[0],
        [ES_FUNCTION_SELF].number = tally->sum[1],
        [ES_FUNCTION_MIN].number = tally->min,
        [ES_FUNCTION_MAX].number = tally->max,
        [ES_FUNCTION_HISTOGRAM].histogram = histogram,
    };
    add_timed(probes, key, row);
    count_open(probes, key, -tally->count);
}

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    EsCell row[ES_MAX_COLUMNS] = {{0}};
    switch (key->key.tag & EVALSNOOP_TAG_KIND) {
    case EVALSNOOP_KIND_ENTERED:
        count_open(probes, key, tally->count);
        break;
    case EVALSNOOP_KIND_RETURNED:
        fold_returns(probes, key, tally);
        break;
    case EVALSNOOP_KIND_SUSPENDED:
        row[ES_FUNCTION_RESUMES].number = tally->count;
        row[ES_FUNCTION_RUNNING].number = tally->sum[0];
        add_timed(probes, key, row);
        break;
    case EVALSNOOP_KIND_INHERITED:
        row[ES_FUNCTION_OPEN_AT_START].number = tally->count;
        add_function(probes, key, row);
        break;
    default:
        break;
    }
}

static void add_open(const struct es_tally_key *key, const struct es_tally *tally, void *probes)
{
    add_function(probes, key,
                 (EsCell[ES_MAX_COLUMNS]){[ES_FUNCTION_OPEN_AT_END].number = tally->count});
}

static void collected(EsProbes *probes, gboolean last)
{
    /* A call whose end was lost would look open. */
    if (last && !es_probes_have_overflowed(probes))
        es_ledger_settle(es_probes_state(probes), add_open, probes);
}

const EsProbeVerb es_calls_verb = {
    .features = EVALSNOOP_FEATURE_CALLS,
    .new_state = new_state,
    .free_state = (GDestroyNotify)g_hash_table_unref,
    .collected = collected,
    .fold = fold,
};

const EsCollector es_calls_collector = ES_PROBE_COLLECTOR(&es_calls_verb);
