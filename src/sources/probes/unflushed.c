#include "sources/probes/unflushed.h"

#include <string.h>

#include "target/process/memory_cache.h"
#include "target/process/proc.h"

/* Limits on what a damaged or hostile process can make us read and keep. */
enum {
    MAX_LANES = 1024,
    MAX_COUNTERS = 4096,
    MAX_RECORDS = 1 << 18,
};

enum {
    BLOCK_BYTES = 1024, /* of bytecode, which is read a block at a time */
    CACHED_BLOCKS = 256,
};

typedef struct {
    GArray *records; /* NULL if there is no copy */
    guint64 sequence, activity;
    gboolean was_running;
} Copy;

typedef struct {
    Copy provisional; /* has been added to the pending tallies */
    Copy fresh;       /* has been read, and not yet checked against the mark */
    GArray *events;   /* read, and not yet handed over */
} Lane;

struct EsUnflushed {
    EsMaps *maps;
    EsPending *pending;
    guint64 process, owner;
    GArray *lanes;     /* of Lane, by number */
    gboolean complete; /* the latest read got all of every lane */
};

typedef struct {
    guint64 address;
    struct evalsnoop_lane_view view;
    guint visited;
} LaneCursor;

static gboolean next_lane(const EsControl *control, LaneCursor *at)
{
    at->address = at->visited ? at->view.next : control->copy.lanes;
    return at->address && at->visited++ < MAX_LANES &&
           es_memory_read(control->memory, at->address, &at->view, sizeof at->view);
}

/* One copy reads the fields in any order. The two that tell whether the rest has changed must have
 * been read before it, so they are kept from the first copy. */
static gboolean read_view_again(const EsControl *control, LaneCursor *at)
{
    struct evalsnoop_lane_view again;
    if (!es_memory_read(control->memory, at->address, &again, sizeof again))
        return FALSE;
    again.sequence = at->view.sequence;
    again.activity = at->view.activity;
    at->view = again;
    return TRUE;
}

static const struct evalsnoop_batch_view *batch_of(const struct evalsnoop_lane_view *view,
                                                   guint64 token)
{
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        if (view->batches[number].token == token)
            return &view->batches[number];
    return NULL;
}

gboolean es_unflushed_is_busy(const EsControl *control, guint64 token)
{
    for (LaneCursor at = {0}; next_lane(control, &at);)
        if (at.view.running && (!token || batch_of(&at.view, token)))
            return TRUE;
    return FALSE;
}

/* A thread writes its id last. One copy reads the fields in any order, so the others count only
 * from a second copy that has the same id. */
static void add_lock_users(const EsControl *control, guint64 address, gsize count, EsLockUser model,
                           GArray *users)
{
    g_autofree struct evalsnoop_lock_user *first = g_new(struct evalsnoop_lock_user, count);
    g_autofree struct evalsnoop_lock_user *again = g_new(struct evalsnoop_lock_user, count);
    if (!es_memory_read(control->memory, address, first, count * sizeof *first) ||
        !es_memory_read(control->memory, address, again, count * sizeof *again))
        return;
    for (gsize i = 0; i < count; i++) {
        model.thread = again[i];
        /* Only an odd id stands for a thread. */
        if (first[i].thread % 2 && first[i].thread == again[i].thread)
            g_array_append_val(users, model);
    }
}

GArray *es_unflushed_lock_users(const EsControl *control)
{
    GArray *users = g_array_new(FALSE, FALSE, sizeof(EsLockUser));
    for (LaneCursor at = {0}; next_lane(control, &at) && users->len < EVALSNOOP_LISTED_WAITERS;) {
        EsLockUser model = {.holds = TRUE, .contended_since_ns = at.view.contended_since_ns};
        add_lock_users(control, at.address + offsetof(struct evalsnoop_lane_view, holder), 1, model,
                       users);
        model.holds = FALSE;
        add_lock_users(control, at.view.waiters,
                       MIN(at.view.waiter_count, EVALSNOOP_LISTED_WAITERS), model, users);
    }
    return users;
}

gboolean es_unflushed_is_announced(const EsControl *control, guint64 token)
{
    for (LaneCursor at = {0}; next_lane(control, &at);)
        if (at.view.announced && batch_of(&at.view, token))
            return TRUE;
    return FALSE;
}

static void lane_clear(gpointer lane)
{
    g_clear_pointer(&((Lane *)lane)->provisional.records, g_array_unref);
}

EsUnflushed *es_unflushed_new(EsMaps *maps, EsPending *pending, guint64 process, guint64 owner)
{
    EsUnflushed *unflushed = g_new(EsUnflushed, 1);
    *unflushed =
        (EsUnflushed){maps, pending, process, owner, g_array_new(FALSE, TRUE, sizeof(Lane)), TRUE};
    g_array_set_clear_func(unflushed->lanes, lane_clear);
    return unflushed;
}

void es_unflushed_free(EsUnflushed *unflushed)
{
    g_array_unref(unflushed->lanes);
    g_free(unflushed);
}

static Lane *lane_numbered(EsUnflushed *unflushed, guint number)
{
    if (number >= MAX_LANES)
        return NULL;
    if (number >= unflushed->lanes->len)
        g_array_set_size(unflushed->lanes, number + 1);
    return &g_array_index(unflushed->lanes, Lane, number);
}

static gboolean read_records(const EsControl *control, guint64 address, guint64 count, GArray *into)
{
    g_autofree struct evalsnoop_record *records = g_new(struct evalsnoop_record, count);
    if (!es_memory_read(control->memory, address, records, count * sizeof *records))
        return FALSE;
    for (guint64 i = 0; i < count; i++)
        if (records[i].count || records[i].sum[0])
            g_array_append_val(into, records[i]);
    return TRUE;
}

static gboolean read_pairs(const EsControl *control, guint64 address, GArray *into)
{
    g_autofree struct evalsnoop_pairs *pairs = g_new(struct evalsnoop_pairs, 1);
    if (!es_memory_read(control->memory, address, pairs, sizeof *pairs))
        return FALSE;
    const __u64 *ids = control->copy.opcode_ids;
    for (guint opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        for (guint previous = 0; ids[opcode] && previous <= EVALSNOOP_NO_OPCODE; previous++) {
            guint32 count = pairs->counts[opcode][previous];
            if (count) {
                struct evalsnoop_record record =
                    evalsnoop_pair_record(ids, opcode, previous, count);
                g_array_append_val(into, record);
            }
        }
    }
    return TRUE;
}

/* Whether the site's latest miss is still to be seen only in the bytecode. */
static gboolean has_missed(EsMemoryCache *bytecode, const struct evalsnoop_site *site)
{
    guint32 now;
    return site->step && site->address &&
           es_memory_cache_read(bytecode, site->address, &now, sizeof now) &&
           evalsnoop_site_has_missed(site->seen, site->step, now);
}

static gboolean read_sites(const EsControl *control, const struct evalsnoop_lane_view *view,
                           guint slot, GArray *into)
{
    gsize count = MIN(view->site_count, EVALSNOOP_MAX_SITES);
    g_autofree struct evalsnoop_site *sites = g_new(struct evalsnoop_site, count);
    if (count && !es_memory_read(control->memory, view->sites, sites, count * sizeof *sites))
        return FALSE;
    EsMemoryCache *bytecode = es_memory_cache_new(0, control->memory, BLOCK_BYTES, CACHED_BLOCKS);
    for (const struct evalsnoop_site *site = sites; site < sites + count; site++) {
        if (!(site->audience >> slot & 1))
            continue;
        struct evalsnoop_record record = {
            site->key, site->count, {(guint64)site->misses + has_missed(bytecode, site)}};
        if (record.count || record.sum[0])
            g_array_append_val(into, record);
    }
    es_memory_cache_free(bytecode);
    return TRUE;
}

/* The counts of lines, which are moved into records only as a flush begins. */
static gboolean read_lines(const EsControl *control, const struct evalsnoop_lane_view *view,
                           const struct evalsnoop_batch_view *batch, GArray *into)
{
    struct evalsnoop_line_counts code = {.next = view->lines};
    for (gint64 room = EVALSNOOP_MAX_UNSWEPT_LINES; code.next;) {
        if (!es_memory_read(control->memory, code.next, &code, sizeof code) ||
            (room -= code.span + EVALSNOOP_LINES_PER_CODE) < 0)
            return FALSE;
        if (!(code.audience >> (batch - view->batches) & 1))
            continue;
        g_autofree guint32 *counts = g_new(guint32, code.span);
        if (!es_memory_read(control->memory, code.counts, counts, code.span * sizeof *counts))
            return FALSE;
        for (guint32 i = 0; i < code.span; i++) {
            struct evalsnoop_record record = {{code.file, code.first_line + i, EVALSNOOP_KIND_LINE},
                                              counts[i]};
            if (record.count)
                g_array_append_val(into, record);
        }
    }
    return TRUE;
}

/* Whether counts of lines may have been moved into records between two readings of a lane. */
static gboolean may_have_moved_lines(const struct evalsnoop_lane_view *before,
                                     const struct evalsnoop_lane_view *after, guint slot)
{
    return before->lines && (before->lines != after->lines || before->batches[slot].move.counter ||
                             after->batches[slot].move.counter);
}

/* Returns the lane's records, or NULL if it flushed or moved its data meanwhile. If only the counts
 * of lines are in doubt, they are left out and `is_whole` is cleared. */
static GArray *read_lane(const EsControl *control, const LaneCursor *at,
                         const struct evalsnoop_batch_view *batch,
                         const struct evalsnoop_slot *request, GArray **events_read,
                         gboolean *is_whole)
{
    guint64 features = request->features;
    const struct evalsnoop_lane_view *view = &at->view;
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(struct evalsnoop_record));
    gboolean read = read_records(control, batch->records,
                                 MIN(batch->count, evalsnoop_held_records(request)), records);
    if (read && evalsnoop_shares_counters(features))
        read =
            read_records(control, view->counters, MIN(view->counter_count, MAX_COUNTERS), records);
    if (read && features & EVALSNOOP_FEATURE_OPCODES)
        read = read_pairs(control, view->pairs, records);
    if (read && features & EVALSNOOP_FEATURE_SITES)
        read = read_sites(control, view, batch - view->batches, records);
    guint without_lines = records->len;
    gboolean has_lines =
        read && features & EVALSNOOP_FEATURE_LINES && read_lines(control, view, batch, records);
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct evalsnoop_event));
    g_array_set_size(events, MIN(batch->event_count, EVALSNOOP_BATCH_EVENTS));
    if (read && events->len)
        read = es_memory_read(control->memory, batch->events, events->data,
                              events->len * sizeof(struct evalsnoop_event));
    struct evalsnoop_lane_view after;
    if (!read || !es_memory_read(control->memory, at->address, &after, sizeof after) ||
        after.sequence != view->sequence)
        return NULL;
    if (features & EVALSNOOP_FEATURE_LINES &&
        (!has_lines || may_have_moved_lines(view, &after, batch - view->batches))) {
        g_array_set_size(records, without_lines);
        *is_whole = FALSE;
    }
    *events_read = g_steal_pointer(&events);
    return g_steal_pointer(&records);
}

/* Makes one record of those that count the same opcode, which follow each other. */
static void merge_pairs(GArray *records)
{
    struct evalsnoop_record *all = (struct evalsnoop_record *)records->data;
    guint kept = 0;
    for (guint i = 0; i < records->len; i++) {
        gboolean is_pair = all[i].key.tag == EVALSNOOP_KIND_OPCODE;
        if (is_pair)
            all[i].key.other = 0;
        struct evalsnoop_record *last = is_pair && kept ? &all[kept - 1] : NULL;
        if (last && memcmp(&last->key, &all[i].key, sizeof last->key) == 0)
            last->count += all[i].count;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(records, kept);
}

static gboolean is_unchanged(const Copy *copy, const struct evalsnoop_lane_view *view)
{
    return copy->records && !copy->was_running && copy->sequence == view->sequence &&
           copy->activity == view->activity;
}

static guint size_of(const Copy *copy)
{
    return copy->records ? copy->records->len : 0;
}

void es_unflushed_read(EsUnflushed *unflushed, const EsControl *control,
                       const struct evalsnoop_slot *request)
{
    unflushed->complete = TRUE;
    guint64 kept = 0, room = MAX_RECORDS + request->held_records;
    for (guint i = 0; i < unflushed->lanes->len; i++)
        kept += size_of(&g_array_index(unflushed->lanes, Lane, i).provisional);
    for (LaneCursor at = {0}; next_lane(control, &at);) {
        const struct evalsnoop_batch_view *batch = batch_of(&at.view, request->token);
        if (!batch)
            continue;
        Lane *lane = lane_numbered(unflushed, at.view.number);
        if (lane && (lane->fresh.records || is_unchanged(&lane->provisional, &at.view)))
            continue;
        GArray *records =
            lane && at.view.sequence % 2 == 0 && kept - size_of(&lane->provisional) < room &&
                    read_view_again(control, &at)
                ? read_lane(control, &at, batch, request, &lane->events, &unflushed->complete)
                : NULL;
        if (!records) {
            unflushed->complete = FALSE;
            continue;
        }
        if (!es_maps_keep_pairs(unflushed->maps))
            merge_pairs(records);
        lane->fresh = (Copy){records, at.view.sequence, at.view.activity, at.view.running != 0};
        kept += records->len + lane->events->len - size_of(&lane->provisional);
    }
}

void es_unflushed_deliver(EsUnflushed *unflushed, EsEventOrder *order)
{
    for (guint i = 0; i < unflushed->lanes->len; i++) {
        g_autoptr(GArray) events =
            g_steal_pointer(&g_array_index(unflushed->lanes, Lane, i).events);
        if (events && events->len)
            es_event_order_add(order, &(struct es_lane_key){unflushed->process, i},
                               (const void *)events->data, events->len);
    }
}

static void add_to_pending(const EsUnflushed *unflushed, const Copy *copy, int sign)
{
    for (guint i = 0; i < size_of(copy); i++) {
        const struct evalsnoop_record *record =
            &g_array_index(copy->records, struct evalsnoop_record, i);
        es_pending_add_record(
            unflushed->pending,
            es_keyed_process(unflushed->owner != 0, record->key.tag, unflushed->process), record,
            sign);
    }
}

static void subtract_provisional(const EsUnflushed *unflushed, Lane *lane)
{
    add_to_pending(unflushed, &lane->provisional, -1);
    g_clear_pointer(&lane->provisional.records, g_array_unref);
}

gboolean es_unflushed_apply(EsUnflushed *unflushed)
{
    gboolean complete = unflushed->complete;
    unflushed->complete = TRUE;
    for (guint i = 0; i < unflushed->lanes->len; i++) {
        Lane *lane = &g_array_index(unflushed->lanes, Lane, i);
        if (!lane->provisional.records && !lane->fresh.records)
            continue;
        guint64 mark = es_maps_mark(unflushed->maps, &(struct es_lane_key){unflushed->process, i});
        /* The lane has been flushed since it was copied, and that flush may have missed the drain.
         */
        if (lane->provisional.records && mark > lane->provisional.sequence) {
            subtract_provisional(unflushed, lane);
            complete = FALSE;
        }
        if (!lane->fresh.records)
            continue;
        if (mark > lane->fresh.sequence) {
            g_clear_pointer(&lane->fresh.records, g_array_unref);
            complete = FALSE;
            continue;
        }
        subtract_provisional(unflushed, lane);
        lane->provisional = lane->fresh;
        lane->fresh.records = NULL;
        add_to_pending(unflushed, &lane->provisional, 1);
    }
    return complete;
}
