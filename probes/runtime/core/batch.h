/* Adding events to a share's batch of records, and sending batches. The fast paths are inline. */
#pragma once

#include "lane.h"

#pragma GCC visibility push(hidden)

/* Called as a flush begins, to move into the batches what features keep elsewhere. It is a pointer
 * because those features are built on this module. It is set before any tracer can arm. */
extern void (*evalsnoop_before_flush)(struct evalsnoop_lane *lane);

/* Sends all that the lane holds to each of its tracers, and empties it. */
void evalsnoop_flush(struct evalsnoop_lane *lane);
/* Sends only the events of a trace. Call it between begin_moving() and end_moving(). */
void evalsnoop_send_events(struct share *share);

/* How long after its last flush the lane is due for the next. */
uint64_t evalsnoop_flush_interval(const struct evalsnoop_lane *lane);

/* Makes the pages of the lane's counters resident, since BPF cannot fault them in. */
void evalsnoop_touch_counters(const struct evalsnoop_lane *lane);

bool evalsnoop_batch_init(struct batch *batch);
void evalsnoop_batch_release(struct batch *batch);

/* The offset of the record with this key, which is added if there is none. That may flush the
 * lane. */
uint32_t evalsnoop_find_record(struct share *share, uint32_t tag, uint64_t id, uint64_t other);

EVALSNOOP_INLINE uint32_t *index_entry(const struct batch *batch, uint32_t tag, uint64_t id,
                                       uint64_t other)
{
    return &batch->index[((id + 3 * other + tag) * GOLDEN_RATIO) >> batch->shift];
}

EVALSNOOP_INLINE struct evalsnoop_record *record_in(const struct batch *batch, uint32_t offset)
{
    return (struct evalsnoop_record *)((char *)batch->records + offset);
}

EVALSNOOP_INLINE uint32_t offset_of_record(const struct batch *batch,
                                           const struct evalsnoop_record *record)
{
    return (uint32_t)((const char *)record - (const char *)batch->records);
}

/* A record spans two cache lines, so both ends are fetched. */
EVALSNOOP_INLINE void prefetch_record(const struct batch *batch, uint32_t offset)
{
    const struct evalsnoop_record *record = record_in(batch, offset);
    __builtin_prefetch(record, 1);
    __builtin_prefetch(&record->buckets[EVALSNOOP_OCTAVE_BUCKETS - 1], 1);
}

EVALSNOOP_INLINE bool has_key(const struct evalsnoop_record *record, uint32_t tag, uint64_t id,
                              uint64_t other)
{
    return record->key.tag == tag && record->key.id == id && record->key.other == other;
}

/* The entry of the index that has this key, or else the free one where it belongs. */
EVALSNOOP_INLINE uint32_t *search_index(const struct batch *batch, uint32_t tag, uint64_t id,
                                        uint64_t other)
{
    uint32_t *entry = index_entry(batch, tag, id, other);
    while (*entry && !has_key(record_in(batch, *entry), tag, id, other))
        if (++entry == batch->index + 2 * (size_t)batch->capacity)
            entry = batch->index;
    return entry;
}

/* The record to add an event to. The pointer is valid until the next look-up. `hint` remembers the
 * record's offset, which spares reading the index: with many keys, that is a cache miss. A hint is
 * checked, so any earlier one, or 0, is safe. */
EVALSNOOP_INLINE struct evalsnoop_record *record_at(struct share *share, uint32_t *hint,
                                                    uint32_t tag, uint64_t id, uint64_t other)
{
    struct evalsnoop_record *record = record_in(&share->batch, *hint);
    if (EVALSNOOP_UNLIKELY(!has_key(record, tag, id, other))) {
        *hint = evalsnoop_find_record(share, tag, id, other);
        record = record_in(&share->batch, *hint);
    }
    return record;
}

/* As record_at(), for a caller that has nowhere to keep a hint. */
static inline struct evalsnoop_record *record_for(struct share *share, uint32_t tag, uint64_t id,
                                                  uint64_t other)
{
    uint32_t hint = *index_entry(&share->batch, tag, id, other);
    return record_at(share, &hint, tag, id, other);
}

/* The part of a tag that says which record of a histogram has this duration. */
EVALSNOOP_INLINE uint32_t octave_of(uint64_t ns)
{
    return evalsnoop_bucket(ns) / EVALSNOOP_OCTAVE_BUCKETS << EVALSNOOP_TAG_DETAIL_SHIFT;
}

/* Neighbouring octaves get different hints, and so do most callers and kinds of recursion. */
EVALSNOOP_INLINE uint32_t *hint_for(uint32_t hints[RETURN_HINTS], uint32_t tag, uint64_t other)
{
    return &hints[((tag >> EVALSNOOP_TAG_DETAIL_SHIFT) + (tag >> 8) + other) % RETURN_HINTS];
}

EVALSNOOP_INLINE void add_time(struct evalsnoop_record *record, uint64_t ns)
{
    record->count++;
    record->sum[0] += ns;
    record->buckets[evalsnoop_bucket(ns) % EVALSNOOP_OCTAVE_BUCKETS]++;
    if (EVALSNOOP_UNLIKELY(ns < record->min))
        record->min = ns;
    if (EVALSNOOP_UNLIKELY(ns > record->max))
        record->max = ns;
}

/* Adds a duration to a histogram. Returns the record, so that the caller can add to its second sum.
 * `hints` may be NULL. */
EVALSNOOP_INLINE struct evalsnoop_record *record_time(struct share *share,
                                                      uint32_t hints[RETURN_HINTS], uint32_t tag,
                                                      uint64_t id, uint64_t other, uint64_t ns)
{
    tag |= octave_of(ns);
    struct evalsnoop_record *record =
        hints ? record_at(share, hint_for(hints, tag, other), tag, id, other)
              : record_for(share, tag, id, other);
    add_time(record, ns);
    return record;
}

static inline void record_amount(struct share *share, uint32_t tag, uint64_t id, uint64_t amount)
{
    struct evalsnoop_record *record = record_for(share, tag, id, 0);
    record->count++;
    record->sum[0] += amount;
}

/* Counts an event that had to be dropped, so that the report shows the loss. */
static inline void count_no_memory(struct share *share)
{
    record_for(share, EVALSNOOP_KIND_NO_MEMORY, 0, 0)->count++;
}

#pragma GCC visibility pop
