#include "sources/probes/pending.h"

#include <string.h>

#include "recording/histogram.h"

/* A negative tally is made up within a settling or two, or never: the maps were full, or the target
 * lies. So only a limited number are kept for longer than that. */
enum {
    MAX_OVERDUE = 1 << 17,
    OVERDUE_AFTER = 4,
};

typedef struct {
    struct es_tally_key key;
    struct es_tally tally;
    guint waited; /* how many times it was found negative */
} Entry;

static guint entry_hash(gconstpointer data)
{
    const struct es_tally_key *key = data;
    guint64 mix =
        key->key.id + 3 * key->key.other + 5 * key->process + key->key.tag + 7ULL * key->key.extra;
    return (guint)(mix * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) >> 32);
}

static gboolean entry_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct es_tally_key)) == 0;
}

EsPending *es_pending_new(void)
{
    return g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL);
}

/* Returns 0 if all the figures are 0, and a negative number if any is negative. */
static gint64 figure_bits(const struct es_tally *tally)
{
    guint64 bits = tally->count | tally->sum[0] | tally->sum[1];
    for (gsize i = 0; i < G_N_ELEMENTS(tally->buckets); i++)
        bits |= tally->buckets[i];
    return (gint64)bits;
}

void es_pending_add(EsPending *pending, const struct es_tally_key *key,
                    const struct es_tally *tally)
{
    Entry *entry = g_hash_table_lookup(pending, key);
    if (!entry) {
        g_hash_table_add(pending, g_memdup2(&(Entry){*key, *tally}, sizeof(Entry)));
        return;
    }
    struct es_tally *total = &entry->tally;
    total->count += tally->count;
    total->min = MIN(total->min, tally->min);
    total->max = MAX(total->max, tally->max);
    for (gsize i = 0; i < G_N_ELEMENTS(total->sum); i++)
        total->sum[i] += tally->sum[i];
    for (gsize i = 0; i < G_N_ELEMENTS(total->buckets); i++)
        total->buckets[i] += tally->buckets[i];
    if (!figure_bits(total))
        g_hash_table_remove(pending, entry);
}

void es_pending_add_record(EsPending *pending, guint64 process,
                           const struct evalsnoop_record *record, int sign)
{
    guint64 factor = (guint64)(gint64)sign;
    struct es_tally tally = {factor * record->count,
                             {factor * record->sum[0], factor * record->sum[1]},
                             record->min,
                             record->max};
    for (gsize i = 0; i < G_N_ELEMENTS(tally.buckets); i++)
        tally.buckets[i] = factor * record->buckets[i];
    es_pending_add(pending, &(struct es_tally_key){record->key, process}, &tally);
}

/* A minimum or maximum cannot be subtracted, so it may be that of events which were reported
 * provisionally before. This brings both within the buckets that are left. */
static void fit_extremes(struct es_tally *tally, guint octave)
{
    int first = -1, last = -1;
    for (int i = 0; i < EVALSNOOP_OCTAVE_BUCKETS; i++) {
        if (tally->buckets[i] && first < 0)
            first = i;
        if (tally->buckets[i])
            last = i;
    }
    if (first < 0 || octave >= ES_BUCKET_COUNT / EVALSNOOP_OCTAVE_BUCKETS) {
        tally->min = tally->max = 0;
        return;
    }
    guint base = octave * EVALSNOOP_OCTAVE_BUCKETS;
    tally->min = CLAMP(tally->min, es_bucket_min(base + first), es_bucket_max(base + first));
    tally->max = CLAMP(tally->max, es_bucket_min(base + last), es_bucket_max(base + last));
    tally->min = MIN(tally->min, tally->max);
}

static __u64 *share_of(struct es_overflow *sum, const Entry *entry)
{
    return evalsnoop_counts_events(entry->key.key.tag) ? &sum->events : &sum->details;
}

struct es_overflow es_pending_settle(EsPending *pending, EsTallyHandler handle, void *context)
{
    struct es_overflow negative = {0};
    guint overdue = 0;
    GHashTableIter at;
    g_hash_table_iter_init(&at, pending);
    for (gpointer data; g_hash_table_iter_next(&at, &data, NULL);) {
        Entry *entry = data;
        gint64 bits = figure_bits(&entry->tally);
        if (bits < 0 && ++entry->waited > OVERDUE_AFTER && ++overdue > MAX_OVERDUE) {
            g_hash_table_iter_remove(&at);
            continue;
        }
        if ((gint64)entry->tally.count < 0)
            *share_of(&negative, entry) -= entry->tally.count;
        if (bits < 0)
            continue;
        if (bits && !es_is_level(entry->key.key.tag))
            fit_extremes(&entry->tally, entry->key.key.tag >> EVALSNOOP_TAG_DETAIL_SHIFT);
        if (bits)
            handle(&entry->key, &entry->tally, context);
        g_hash_table_iter_remove(&at);
    }
    return negative;
}

struct es_overflow es_pending_stranded(EsPending *pending)
{
    struct es_overflow stranded = {0};
    GHashTableIter at;
    g_hash_table_iter_init(&at, pending);
    for (gpointer data; g_hash_table_iter_next(&at, &data, NULL);) {
        const Entry *entry = data;
        if ((gint64)entry->tally.count > 0)
            *share_of(&stranded, entry) += entry->tally.count;
    }
    return stranded;
}
