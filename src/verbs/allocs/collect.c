#include "verbs/allocs/allocs.h"
#include "verbs/allocs/levels.h"

enum {
    /* A peak rests only on the samples that are held at one moment, so it needs denser ones. */
    PEAK_SAMPLE_BYTES = 32 * 1024,
};

/* The state: what has been allocated, less what has been freed. A
 * figure wraps below zero if a free arrives before its allocation. The counts of sites are still
 * multiplied by EVALSNOOP_SAMPLE_SCALE. */
typedef struct {
    EsTable *types, *sites; /* NULL without --live */
    EsTable *peak_sites; /* as `sites`, up to the peak; this and the next are NULL without --peak */
    EsLevels *levels;
} Live;

static guint64 sample_bytes(const EsAllocsConfig *config)
{
    return config->peak && !config->has_sample_every ? PEAK_SAMPLE_BYTES : config->sample_every;
}

static void configure(const EsConfig *common, struct evalsnoop_slot *request)
{
    const EsAllocsConfig *config = (const EsAllocsConfig *)common;
    request->features |= (config->live ? EVALSNOOP_FEATURE_LIVE : 0) |
                         (config->peak ? EVALSNOOP_FEATURE_PEAK : 0) |
                         (es_allocs_are_sampled(config) ? EVALSNOOP_FEATURE_ALLOC_STACKS : 0);
    request->sample_bytes = sample_bytes(config);
    es_probes_count_under(common, request);
}

static guint64 optional(const EsConfig *config)
{
    return ((const EsAllocsConfig *)config)->may_lack_stacks ? EVALSNOOP_FEATURE_ALLOC_STACKS : 0;
}

static void *new_state(EsSubscription *sub)
{
    const EsAllocsConfig *config = (const EsAllocsConfig *)sub->config;
    Live *live = g_new0(Live, 1);
    if (config->live) {
        live->types = es_table_new(&es_live_schema);
        live->sites = es_table_new(&es_sites_schema);
    }
    if (config->peak) {
        live->peak_sites = es_table_new(&es_sites_schema);
        live->levels = es_levels_new(sub);
        json_object_set_new(sub->part->recording->settings, "sample-every",
                            json_integer((json_int_t)sample_bytes(config)));
    }
    return live;
}

static void free_state(gpointer state)
{
    Live *live = state;
    g_clear_pointer(&live->types, es_table_free);
    g_clear_pointer(&live->sites, es_table_free);
    g_clear_pointer(&live->peak_sites, es_table_free);
    g_clear_pointer(&live->levels, es_levels_free);
    g_free(live);
}

static EsLevels *levels_of(const EsSubscription *sub)
{
    return ((Live *)sub->state)->levels;
}

static void added(EsSubscription *sub, const EsProcess *process)
{
    if (levels_of(sub))
        es_levels_watch(levels_of(sub), process);
}

static void ended(EsSubscription *sub, guint64 process)
{
    if (levels_of(sub))
        es_levels_end(levels_of(sub), process);
}

/* Every row of the state goes into the recording, so this also limits the tables there. */
static guint max_live_rows(const EsSubscription *sub)
{
    return ES_DETAILS_PER_ENTRY * sub->config->max_entries;
}

/* `events` is 0 for a free: if its row finds no room, its allocation was counted as lost. */
static gboolean add_live(EsSubscription *sub, EsTable *table, const EsCell *row, guint64 events)
{
    if (es_table_add_within(table, row, max_live_rows(sub)))
        return TRUE;
    es_recording_lose(sub->part->recording, ES_LOSS_DETAILS, events);
    return FALSE;
}

static guint64 unscaled(guint64 requests)
{
    return (requests + EVALSNOOP_SAMPLE_SCALE / 2) / EVALSNOOP_SAMPLE_SCALE;
}

static void fold_objects(EsSubscription *sub, const struct es_tally_key *key,
                         const struct es_tally *tally)
{
    Live *live = sub->state;
    const EsName *type = es_probes_name(sub, key->key.id);
    guint64 sign = key->key.tag == EVALSNOOP_KIND_DIED ? G_MAXUINT64 : 1;
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_TYPE_NAME].text = type->name,
        [ES_TYPE_MODULE].text = type->file,
        [ES_TYPE_COUNT].number = sign * tally->count,
        [ES_TYPE_BYTES].number = sign * tally->sum[0],
    };
    gboolean is_new = key->key.tag == EVALSNOOP_KIND_OBJECT;
    if (is_new)
        es_part_add_row(sub->part, &es_types_schema, row, tally->count);
    if (live->types)
        add_live(sub, live->types, row, is_new ? tally->count : 0);
}

/* Adds samples to what a stack holds, or takes freed ones away. The count follows the column
 * `bytes`. */
static gboolean add_held(EsSubscription *sub, EsTable *sites, guint bytes,
                         const struct es_tally_key *key, const struct es_tally *tally)
{
    gboolean freed =
        key->key.tag == EVALSNOOP_KIND_SAMPLE_FREED || key->key.tag == EVALSNOOP_KIND_FREED_BY_PEAK;
    guint64 sign = freed ? G_MAXUINT64 : 1;
    EsCell change[ES_MAX_COLUMNS] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_SITE_FRAMES].stack = es_probes_stack(sub, key->key.id),
    };
    change[bytes].number = sign * tally->sum[0];
    change[bytes + 1].number = sign * tally->sum[1];
    change[es_sites_schema.columns[bytes].samples].number = sign * tally->count;
    return add_live(sub, sites, change, freed ? 0 : tally->count);
}

static void fold_samples(EsSubscription *sub, const struct es_tally_key *key,
                         const struct es_tally *tally)
{
    EsCell row[ES_MAX_COLUMNS] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_SITE_FRAMES].stack = es_probes_stack(sub, key->key.id),
        [ES_SITE_BYTES].number = tally->sum[0],
        [ES_SITE_COUNT].number = unscaled(tally->sum[1]),
        [ES_SITE_SAMPLES].number = tally->count,
    };
    Live *live = sub->state;
    if (live->sites && !add_held(sub, live->sites, ES_SITE_LIVE_BYTES, key, tally))
        return;
    if (key->key.tag == EVALSNOOP_KIND_SAMPLED)
        es_part_add_detail(sub->part, &es_sites_schema, row, tally->count);
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    Live *live = sub->state;
    if (live->levels && es_is_level(key->key.tag))
        es_levels_fold(live->levels, key, tally);
    switch (key->key.tag) {
    case EVALSNOOP_KIND_OBJECT:
    case EVALSNOOP_KIND_DIED:
    case EVALSNOOP_KIND_REBORN:
        fold_objects(sub, key, tally);
        break;
    case EVALSNOOP_KIND_SAMPLED:
    case EVALSNOOP_KIND_SAMPLE_FREED:
        fold_samples(sub, key, tally);
        break;
    case EVALSNOOP_KIND_TAKEN_BY_PEAK:
    case EVALSNOOP_KIND_FREED_BY_PEAK:
        if (live->peak_sites)
            add_held(sub, live->peak_sites, ES_SITE_PEAK_BYTES, key, tally);
        break;
    case EVALSNOOP_KIND_REQUEST:
        es_part_add_row(sub->part, &es_sizes_schema,
                        (EsCell[]){
                            [ES_PROCESS_COLUMN].number = key->process,
                            [ES_SIZE_MAX_BYTES].number = key->key.id,
                            [ES_SIZE_COUNT].number = tally->count,
                            [ES_SIZE_BYTES].number = tally->sum[0],
                        },
                        tally->count);
        break;
    default:
        break;
    }
}

/* Makes the recording show what is alive now. A table can only be added to, so this adds the
 * difference from what it shows already. */
static void publish(EsSubscription *sub, const EsTable *live, guint count, guint bytes)
{
    const EsSchema *schema = es_table_schema(live);
    EsTable *table = es_recording_table(sub->part->recording, schema);
    const GPtrArray *rows = es_table_rows(live);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i], *shown = es_table_find(table, row);
        EsCell change[ES_MAX_COLUMNS] = {{0}};
        guint samples = schema->columns[bytes].samples;
        for (guint key = 0; schema->columns[key].kind < ES_COLUMN_SUM; key++)
            change[key] = row[key];
        if ((gint64)row[count].number > 0 && (gint64)row[bytes].number > 0) {
            change[count].number =
                schema == &es_sites_schema ? unscaled(row[count].number) : row[count].number;
            change[bytes] = row[bytes];
            change[samples] = row[samples];
        }
        change[samples].number -= shown && samples ? shown[samples].number : 0;
        change[count].number -= shown ? shown[count].number : 0;
        change[bytes].number -= shown ? shown[bytes].number : 0;
        if (change[count].number || change[bytes].number)
            es_table_add(table, change);
    }
}

/* Drops the rows that are back at zero, unless the recording has them too, so that a service that
 * runs for weeks still has room for a new leak. */
static void make_room(EsSubscription *sub, EsTable **live, guint count, guint bytes)
{
    if (es_table_size(*live) < max_live_rows(sub) / 2)
        return;
    g_autoptr(EsTable) old = *live;
    *live = es_table_new(es_table_schema(old));
    const EsTable *shown = es_recording_table(sub->part->recording, es_table_schema(old));
    const GPtrArray *rows = es_table_rows(old);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        if (row[count].number || row[bytes].number || es_table_find(shown, row))
            es_table_add(*live, row);
    }
}

/* A process that has just begun may have rows before the follower has heard of it. */
static void forget_ended(const EsSubscription *sub, EsTable *live)
{
    GHashTable *followed = es_follower_processes(sub->source->follower);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    const GPtrArray *rows = es_table_rows(live);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        guint64 id = row[ES_PROCESS_COLUMN].number;
        if (g_hash_table_contains(followed, &id) ||
            es_follower_is_current(sub->source->follower, &(EsProcess){id, es_pid_of(id)}))
            g_hash_table_add(kept, (gpointer)row);
    }
    es_table_keep(live, kept);
}

static void show(EsSubscription *sub, EsTable **live, guint count, guint bytes)
{
    if (*live) {
        if (((const EsAllocsConfig *)sub->config)->forgets_ended)
            forget_ended(sub, *live);
        publish(sub, *live, count, bytes);
        make_room(sub, live, count, bytes);
    }
}

static void collected(EsSubscription *sub, gboolean last)
{
    Live *live = sub->state;
    show(sub, &live->types, ES_TYPE_COUNT, ES_TYPE_BYTES);
    show(sub, &live->sites, ES_SITE_LIVE_COUNT, ES_SITE_LIVE_BYTES);
    show(sub, &live->peak_sites, ES_SITE_PEAK_COUNT, ES_SITE_PEAK_BYTES);
    if (live->levels)
        es_levels_publish(live->levels, last);
}

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_ALLOCS,
    .configure = configure,
    .optional = optional,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .fold = fold,
    .ended = ended,
    .collected = collected,
};

const EsNeed es_allocs_needs[] = {{&es_probes_source, &consumer}, {NULL}};
