/* Taking this tracer's share of a lane out of the process's memory: at a flush, or as the process
 * ends. A lane is where an interpreter keeps the counts that it has not sent; see evalsnoop/abi.h.
 *
 * The same counts can be on offer twice. A message arrives more than once if the probe has several
 * attachments, and a process can be killed between sending and clearing. So each lane has a mark
 * here, which says how much of it has been taken.
 *
 * The verifier shapes this code. Functions are global so that it goes through each only once, and
 * it then requires a test of each pointer argument. It wants a loop's context on the stack, so each
 * loop is given a pointer to the reader's address. All the frames of a call chain share 512 bytes,
 * and Linux 6.1 rounds each up to a multiple of 32. */
#pragma once

#include "bpf/batches_store.bpf.h"

#define COUNTS_PER_CHUNK 16
#define MAX_COUNTERS 4096
#define MAX_LOOPS (1 << 23) /* the most that bpf_loop() takes */

/* The address of a field of a struct in the process. */
#define FIELD(type, address, field) ((address) + __builtin_offsetof(struct type, field))

/* Those of this tracer's slot. */
const volatile __u64 token, features;

GROWING_MAP(struct es_lane_key, struct es_lane_mark, ES_MAX_LANES) marks SEC(".maps");
GROWING_MAP(__u64, struct es_heard, ES_MAX_FOLLOWED) heard SEC(".maps"); /* by process id */

const volatile bool without_pairs; /* every opcode counts as if none came before it */

/* The state of one reading of a process's lanes. */
struct reader {
    struct store store;
    __u64 lane;  /* the address of its view */
    __u64 batch; /* the address of this tracer's batch view within that */
    __u64 array; /* the address of the records or the counts that are being read */
    /* Plain counts are made into records with this id. The key's `other` is an opcode's id from the
     * array at `ids`, or, if that is 0, a line counted from `first_line`. */
    __u64 id, ids;
    union {
        __u32 first_line;
        __u32 total; /* of one opcode so far, `without_pairs` */
    };
    __u32 length;
    __u64 moved; /* the address of a count that is in a record already */
    /* How many more steps it may take, since the process could make its lists endless. */
    __s32 budget;
    __u32 failed;
};

static __always_inline __u64 read_word(struct reader *reader, __u64 address)
{
    __u64 word;
    reader->failed |= bpf_probe_read_user(&word, sizeof word, (void *)address) != 0;
    return word;
}

static __always_inline __u32 read_half(struct reader *reader, __u64 address)
{
    __u32 half;
    reader->failed |= bpf_probe_read_user(&half, sizeof half, (void *)address) != 0;
    return half;
}

static __always_inline bool is_spent(struct reader *reader)
{
    bool spent = --reader->budget < 0;
    reader->failed |= spent;
    return spent;
}

static long take_record(__u32 index, struct reader **context)
{
    struct reader *reader = *context;
    struct evalsnoop_record record;
    if (bpf_probe_read_user(&record, sizeof record,
                            (struct evalsnoop_record *)reader->array + index))
        lose(ES_LOSS_UNREADABLE, 1);
    else if (record.count || record.sum[0])
        store_record(&reader->store, &record);
    return is_spent(reader);
}

__noinline int take_records(struct reader *reader, __u64 records, __u32 count)
{
    if (!reader)
        return 0;
    reader->array = records;
    bpf_loop(count, take_record, &reader, 0);
    return 0;
}

/* Arrays of 32-bit counts, of opcode pairs or of lines. Most counts are 0. */

/* Returns a bit for each count of the chunk that is not 0. */
__noinline int scan_chunk(struct reader *reader, __u32 first)
{
    __u32 counts[COUNTS_PER_CHUNK] = {0}, found = 0;
    if (!reader)
        return 0;
    __u64 length = reader->length - first;
    barrier_var(length);
    length = length < COUNTS_PER_CHUNK ? length : COUNTS_PER_CHUNK;
    reader->failed |=
        bpf_probe_read_user(counts, length * sizeof *counts, (__u32 *)reader->array + first) != 0;
    for (int i = 0; i < COUNTS_PER_CHUNK; i++) {
        /* A test for 0 with no branch for the verifier to follow. */
        __u64 negated = -(__u64)counts[i];
        barrier_var(negated);
        found |= (__u32)(negated >> 63) << i;
    }
    return (int)found;
}

__noinline int take_count(struct reader *reader, __u64 index)
{
    if (!reader || reader->array + index * sizeof(__u32) == reader->moved || is_spent(reader))
        return 0;
    struct evalsnoop_record record = {{reader->id, reader->first_line + index, EVALSNOOP_KIND_LINE},
                                      read_half(reader, reader->array + index * sizeof(__u32))};
    if (without_pairs && reader->ids) {
        reader->total += record.count;
        return 0;
    }
    if (reader->ids) {
        record.key.tag = EVALSNOOP_KIND_OPCODE;
        record.key.other = index == EVALSNOOP_NO_OPCODE
                               ? 0
                               : read_word(reader, reader->ids + index * sizeof(__u64));
    }
    return store_record(&reader->store, &record);
}

static long take_chunk(__u32 index, struct reader **context)
{
    struct reader *reader = *context;
    __u32 first = index * COUNTS_PER_CHUNK;
    if (first >= reader->length)
        return 1;
    __u32 found = scan_chunk(reader, first);
    for (int i = 0; found && i < COUNTS_PER_CHUNK; i++, found >>= 1)
        if (found & 1)
            take_count(reader, first + i);
    return is_spent(reader);
}

__noinline int take_counts(struct reader *reader, __u64 counts, __u32 length)
{
    if (!reader)
        return 0;
    reader->array = counts;
    reader->length = length;
    bpf_loop(MAX_LOOPS, take_chunk, &reader, 0);
    return 0;
}

/* Sites */

static __always_inline __u64 slot_of(const struct reader *reader)
{
    return (reader->batch - FIELD(evalsnoop_lane_view, reader->lane, batches)) /
           sizeof(struct evalsnoop_batch_view) % EVALSNOOP_SLOTS;
}

/* A flush has counted every miss already, but a process that is killed has not. The bytecode was in
 * use, so if it cannot be read, it has not run lately. */
__noinline int count_site_misses(struct reader *reader, __u64 site)
{
    if (!reader)
        return 0;
    __u64 both = read_word(reader, FIELD(evalsnoop_site, site, both));
    __u8 step = read_half(reader, FIELD(evalsnoop_site, site, step));
    __u64 address = step ? read_word(reader, FIELD(evalsnoop_site, site, address)) : 0;
    __u32 now;
    return (int)(both >> 32) + (address &&
                                !bpf_probe_read_user(&now, sizeof now, (void *)address) &&
                                evalsnoop_site_has_missed(both, step, now));
}

static long take_site(__u32 index, struct reader **context)
{
    struct reader *reader = *context;
    __u64 site = reader->array + index * sizeof(struct evalsnoop_site);
    if (!((__u8)read_half(reader, FIELD(evalsnoop_site, site, audience)) >> slot_of(reader) & 1))
        return is_spent(reader);
    struct evalsnoop_record record = {.count =
                                          read_half(reader, FIELD(evalsnoop_site, site, count)),
                                      .sum = {(__u32)count_site_misses(reader, site)}};
    if ((record.count || record.sum[0]) &&
        !bpf_probe_read_user(&record.key, sizeof record.key,
                             (void *)FIELD(evalsnoop_site, site, key)))
        store_record(&reader->store, &record);
    return is_spent(reader);
}

__noinline int take_sites(struct reader *reader)
{
    if (!reader)
        return 0;
    __u64 count = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, site_count));
    reader->array = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, sites));
    bpf_loop(count < EVALSNOOP_MAX_SITES ? count : EVALSNOOP_MAX_SITES, take_site, &reader, 0);
    return 0;
}

/* Lanes */

/* A function of its own, so that the record is not on the stack while the counts are read. */
__noinline int store_total(struct reader *reader)
{
    if (!reader || !reader->total)
        return 0;
    struct evalsnoop_record record = {{reader->id, 0, EVALSNOOP_KIND_OPCODE}, reader->total};
    return store_record(&reader->store, &record);
}

__noinline int take_opcode(struct reader *reader, __u64 pairs, __u64 opcode)
{
    const __u32 row = EVALSNOOP_NO_OPCODE + 1;
    if (!reader || !(reader->id = read_word(reader, reader->ids + opcode * sizeof(__u64))))
        return 0;
    reader->total = 0;
    take_counts(reader, pairs + opcode * row * sizeof(__u32), row);
    return without_pairs ? store_total(reader) : 0;
}

static __always_inline void take_counters(struct reader *reader)
{
    if (evalsnoop_shares_counters(features)) {
        __u64 count = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, counter_count));
        take_records(reader, read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, counters)),
                     count < MAX_COUNTERS ? count : MAX_COUNTERS);
    }
    if (features & EVALSNOOP_FEATURE_SITES)
        take_sites(reader);
    if (features & EVALSNOOP_FEATURE_OPCODES) {
        __u64 pairs = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, pairs));
        reader->ids = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, opcode_ids));
        for (__u64 opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
            take_opcode(reader, pairs, opcode);
    }
}

/* Sets reader->batch. Returns the number of this tracer's slot, or -1 if the lane has no share for
 * it. */
__noinline int find_batch(struct reader *reader)
{
    for (int slot = 0; reader && slot < EVALSNOOP_SLOTS; slot++) {
        reader->batch = FIELD(evalsnoop_lane_view, reader->lane, batches) +
                        slot * sizeof(struct evalsnoop_batch_view);
        if (read_word(reader, FIELD(evalsnoop_batch_view, reader->batch, token)) == token)
            return slot;
    }
    return -1;
}

/* Gives the lane a mark if it has none. The loader removes those of a process that has ended. */
__noinline int add_mark(__u64 process, __u32 lane)
{
    bpf_map_update_elem(&heard, &process, &(struct es_heard){0}, BPF_NOEXIST);
    struct es_heard *latest = bpf_map_lookup_elem(&heard, &process);
    if (!latest || lane >= ES_MAX_LANES)
        return 0;
    if (latest->lanes <= lane)
        latest->lanes = lane + 1;
    bpf_map_update_elem(&marks, &(struct es_lane_key){process, lane}, &(struct es_lane_mark){0},
                        BPF_NOEXIST);
    return 0;
}

/* Takes what is left of the lane's counters, and of its records up to the one numbered `end`. */
__noinline int take_lane(struct reader *reader, __u64 end)
{
    if (!reader)
        return 0;
    struct es_lane_key key = {reader->store.process,
                              read_half(reader, FIELD(evalsnoop_lane_view, reader->lane, number))};
    add_mark(key.process, key.lane);
    struct es_lane_mark *mark = bpf_map_lookup_elem(&marks, &key);
    __u64 sequence = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, sequence)) | 1;
    if (!mark) {
        reader->failed = true;
        return 0;
    }
    if (mark->sequence != sequence) {
        mark->sequence = sequence;
        mark->records = 0;
        take_counters(reader);
    }
    __u64 count = read_word(reader, FIELD(evalsnoop_batch_view, reader->batch, count));
    __u64 first = mark->records;
    end = end < count ? end : count;
    if (end <= first)
        return 0;
    mark->records = end;
    take_records(reader,
                 read_word(reader, FIELD(evalsnoop_batch_view, reader->batch, records)) +
                     first * sizeof(struct evalsnoop_record),
                 end - first < MAX_LOOPS ? end - first : MAX_LOOPS);
    return 0;
}
