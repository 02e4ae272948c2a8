/* Where records are added up: in one of two hash maps, called sides. This program fills one side
 * while the loader drains the other, so the loader never deletes an entry that is being added to.
 *
 * The maps are small, and a large program can send more keys in one flush than they hold. Those
 * records are spilled: copied as they are into pages, which the kernel allocates only as they are
 * needed. */
#pragma once

#include "bpf/batches_forward.bpf.h"

#define RETRIES 8

const volatile bool per_process;
const volatile __u64 side_room, page_room; /* the most entries of a side, and the most pages */

/* The side that is being filled. The loader flips it. */
volatile __u32 side;
__u64 busy[2]; /* how many runs of this program are using each side */
__u64 entries[2];
__u64 pages[2]; /* how many page numbers each side has used; a few may have got no page */
struct es_overflow overflow;

/* The loader sets the sizes that are 1 here. */
struct tally_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, struct es_tally_key);
    __type(value, struct es_tally);
} side0 SEC(".maps"), side1 SEC(".maps");

GROWING_MAP(__u64, struct es_spilled_page, 1) spilled_pages SEC(".maps");

/* One run's use of a side. */
struct store {
    __u64 process;
    __u64 page; /* the key of the page that it spills into; 0 at first */
    __u32 side;
};

static const struct es_tally empty_tally = {.min = ~0ULL};
static const struct es_spilled_page empty_page;

/* Claims the side that is being filled. The loader will not drain it until close_store(). If the
 * loader flips sides just before the claim is seen, the claim moves to the other. */
static __always_inline struct store open_store(__u64 process)
{
    __u32 taken = side & 1;
    add_in_order(&busy[taken], 1);
    for (int i = 0; i < RETRIES && taken != (side & 1); i++) {
        add_in_order(&busy[taken], -1);
        taken ^= 1;
        add_in_order(&busy[taken & 1], 1);
    }
    return (struct store){process, 0, taken & 1};
}

static __always_inline void close_store(const struct store *store)
{
    add_in_order(store->side ? &busy[1] : &busy[0], -1);
}

static __always_inline struct es_tally *find_or_add(void *map, __u64 *size,
                                                    const struct es_tally_key *key)
{
    struct es_tally *tally = bpf_map_lookup_elem(map, key);
    if (tally || *size >= side_room)
        return tally;
    if (bpf_map_update_elem(map, key, &empty_tally, BPF_NOEXIST) == 0 &&
        __sync_fetch_and_add(size, 1) == side_room / 2)
        ask_for_drain();
    return bpf_map_lookup_elem(map, key);
}

static __always_inline void add(__u64 *total, __u64 amount)
{
    if (amount)
        __sync_fetch_and_add(total, amount);
}

static __always_inline void keep_extreme(__u64 *extreme, __u64 value, bool lowest)
{
    __u64 seen = *extreme;
    for (int i = 0; i < RETRIES && (lowest ? value < seen : value > seen); i++) {
        __u64 found = __sync_val_compare_and_swap(extreme, seen, value);
        if (found == seen)
            break;
        seen = found;
    }
}

static __always_inline void add_record(struct es_tally *tally,
                                       const struct evalsnoop_record *record)
{
    add(&tally->count, record->count);
    add(&tally->sum[0], record->sum[0]);
    add(&tally->sum[1], record->sum[1]);
    if (!(record->max | record->buckets[0]))
        return;
    keep_extreme(&tally->min, record->min, true);
    keep_extreme(&tally->max, record->max, false);
    for (int i = 0; i < EVALSNOOP_OCTAVE_BUCKETS; i++)
        add(&tally->buckets[i], record->buckets[i]);
}

static __always_inline struct es_spilled_page *new_page(struct store *store)
{
    if (pages[0] + pages[1] >= page_room)
        return NULL;
    __u64 number = 1 + __sync_fetch_and_add(store->side ? &pages[1] : &pages[0], 1);
    __u64 key = store->page = 2 * number + store->side;
    /* This is tried many times, because the kernel refills its stock of map entries from an
     * interrupt, which a burst can outrun. */
    for (int i = 0; i < 8 * RETRIES; i++)
        if (bpf_map_update_elem(&spilled_pages, &key, &empty_page, BPF_NOEXIST) != -ENOMEM)
            break;
    struct es_spilled_page *page = bpf_map_lookup_elem(&spilled_pages, &key);
    if (page)
        page->process = store->process;
    return page;
}

static __always_inline void spill_record(struct store *store, const struct evalsnoop_record *record)
{
    /* Copied, because Linux 6.1 accepts no map key that a function's argument points to. */
    __u64 key = store->page;
    struct es_spilled_page *page = bpf_map_lookup_elem(&spilled_pages, &key);
    if (!page || page->count >= ES_SPILLED_RECORDS)
        page = new_page(store);
    __u64 index = page ? page->count : ES_SPILLED_RECORDS;
    barrier_var(index);
    if (page && index < ES_SPILLED_RECORDS) {
        page->records[index] = *record;
        page->count++;
    } else if (evalsnoop_counts_events(record->key.tag)) {
        add(&overflow.events, record->count);
    } else {
        add(&overflow.details, record->count);
    }
}

/* This is global, so that the verifier goes through it once and not for each path that leads here.
 * It must call no other function: as a process ends it is the eighth frame, and older kernels allow
 * no more. */
__noinline int store_record(struct store *store, const struct evalsnoop_record *record)
{
    if (!store || !record)
        return 0;
    struct es_tally_key key = {record->key,
                               es_keyed_process(per_process, record->key.tag, store->process)};
    struct es_tally *tally = store->side ? find_or_add(&side1, &entries[1], &key)
                                         : find_or_add(&side0, &entries[0], &key);
    if (tally)
        add_record(tally, record);
    else
        spill_record(store, record);
    return 0;
}
