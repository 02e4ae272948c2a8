#include "sources/probes/pending.h"
#include "verbs/calls/slowest.h"

/* The state counts, for each function, the calls begun less the calls ended. What is left when
 * tracing ends are the calls that are still open. */
static void *new_state(EsSubscription *sub)
{
    return es_pending_new();
}

static void configure(const EsConfig *config, struct evalsnoop_slot *request)
{
    request->flags |= EVALSNOOP_SLOT_COUNTS_CALLS;
    if (((const EsCallsConfig *)config)->no_time)
        request->flags |= EVALSNOOP_SLOT_UNTIMED;
}

static void count_open(EsSubscription *sub, const struct es_tally_key *key, guint64 change)
{
    struct es_tally_key function = {.key.id = key->key.id, .process = key->process};
    EsPending *open = sub->state;
    if (g_hash_table_size(open) >= es_probes_state_room(sub)) {
        es_recording_lose(sub->part->recording, ES_LOSS_DETAILS, g_hash_table_size(open));
        g_hash_table_remove_all(open);
    }
    es_pending_add(open, &function, &(struct es_tally){.count = change});
}

static void name_function(EsSubscription *sub, guint64 id, EsCell *cells)
{
    const EsName *function = es_probes_name(sub, id);
    cells[0].text = function->name;
    cells[1].text = function->file;
    cells[2].number = function->line;
}

/* Under --no-time the tables take only the counts of a row. Times do arrive if `trace` shares the
 * slot. */
static const EsSchema *schema_of(const EsSubscription *sub, guint table)
{
    return sub->part->recording->contents->schemas[table];
}

static gboolean add_function(EsSubscription *sub, const struct es_tally_key *key, EsCell *row)
{
    row[ES_PROCESS_COLUMN].number = key->process;
    name_function(sub, key->key.id, &row[ES_FUNCTION_NAME]);
    return es_part_add_row(sub->part, schema_of(sub, ES_FUNCTIONS_TABLE), row,
                           row[ES_FUNCTION_CALLS].number);
}

/* Adds a function's figures to its row, and to the edge from its caller. */
static void add_with_edge(EsSubscription *sub, const struct es_tally_key *key, EsCell *row)
{
    guint64 calls = row[ES_FUNCTION_CALLS].number, running = row[ES_FUNCTION_RUNNING].number;
    if (!(key->key.tag & EVALSNOOP_TAG_RECURSIVE)) {
        row[ES_FUNCTION_PRIMITIVE_CALLS].number = calls;
        row[ES_FUNCTION_CUMULATIVE].number = running;
    }
    if (!add_function(sub, key, row) || !key->key.other)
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
    name_function(sub, key->key.other, &edge[ES_EDGE_CALLER_NAME]);
    name_function(sub, key->key.id, &edge[ES_EDGE_NAME]);
    es_part_add_detail(sub->part, schema_of(sub, ES_EDGES_TABLE), edge, calls);
}

static void fold_returns(EsSubscription *sub, const struct es_tally_key *key,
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
    add_with_edge(sub, key, row);
    count_open(sub, key, -tally->count);
}

static void fold_counts(EsSubscription *sub, const struct es_tally_key *key,
                        const struct es_tally *tally)
{
    if (tally->count || tally->sum[1])
        add_with_edge(sub, key,
                      (EsCell[ES_MAX_COLUMNS]){[ES_FUNCTION_CALLS].number = tally->count,
                                               [ES_FUNCTION_RESUMES].number = tally->sum[1]});
    if (tally->sum[0] != tally->count)
        count_open(sub, key, tally->sum[0] - tally->count);
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    EsCell row[ES_MAX_COLUMNS] = {{0}};
    switch (key->key.tag & EVALSNOOP_TAG_KIND) {
    case EVALSNOOP_KIND_ENTERED:
        count_open(sub, key, tally->count);
        break;
    case EVALSNOOP_KIND_RETURNED:
        fold_returns(sub, key, tally);
        break;
    case EVALSNOOP_KIND_COUNTED:
        fold_counts(sub, key, tally);
        break;
    case EVALSNOOP_KIND_SUSPENDED:
        row[ES_FUNCTION_RESUMES].number = tally->count;
        row[ES_FUNCTION_RUNNING].number = tally->sum[0];
        add_with_edge(sub, key, row);
        break;
    case EVALSNOOP_KIND_STRETCH:
        row[ES_FUNCTION_STRETCH].number = tally->max;
        if (es_calls_are_timed(sub->part->recording))
            add_function(sub, key, row);
        break;
    case EVALSNOOP_KIND_INHERITED:
        row[ES_FUNCTION_OPEN_AT_START].number = tally->count;
        add_function(sub, key, row);
        break;
    default:
        break;
    }
}

static void add_open(const struct es_tally_key *key, const struct es_tally *tally, void *sub)
{
    add_function(sub, key,
                 (EsCell[ES_MAX_COLUMNS]){[ES_FUNCTION_OPEN_AT_END].number = tally->count});
}

static void collected(EsSubscription *sub, gboolean last)
{
    /* After an overflow, a call whose end was lost would look open, so none is reported. */
    if (last && !es_probes_have_overflowed(sub->source))
        es_pending_settle(sub->state, add_open, sub);
}

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_CALLS,
    .configure = configure,
    .new_state = new_state,
    .free_state = (GDestroyNotify)g_hash_table_unref,
    .collected = collected,
    .fold = fold,
};

const EsNeed es_calls_needs[] = {{&es_probes_source, &consumer}, {NULL}};

const EsNeed *es_calls_choose_needs(const EsConfig *config)
{
    static const EsNeed with_slowest[] = {
        {&es_probes_source, &consumer}, {&es_probes_source, &es_slowest_consumer}, {NULL}};
    return ((const EsCallsConfig *)config)->slowest ? with_slowest : es_calls_needs;
}
