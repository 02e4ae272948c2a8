/* What is forwarded to the loader as it comes, instead of being added up: names, and the events of
 * a trace. Both go through a ring buffer. A large program can name its functions faster than the
 * loader reads that, so names that find no room there are spilled into a map. */
#pragma once

#include <linux/errno.h>

#include "bpf/batches.h"
#include "bpf/followed.bpf.h"
#include "bpf/loss.bpf.h"
#include "bpf/maps.bpf.h"

#define EVENTS_PER_ITEM 128
#define WAKE_EVERY_BYTES (256 * 1024)
#define KEPT_FOR_NAMES_BYTES (1 << 20)
#define ITEM_OVERHEAD (sizeof(struct es_forwarded) + BPF_RINGBUF_HDR_SZ)

__u64 new_spilled_names; /* how many since the loader last took them */

/* The loader sets the sizes that are 1 here. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1);
} forwarded SEC(".maps");

/* The ids of names that have been forwarded, and need not be again. If it fills, some names are
 * merely sent twice. */
GROWING_MAP(__u64, __u8, 65536) named SEC(".maps");
GROWING_MAP(__u64, struct es_spilled_name, 1) spilled_names SEC(".maps");

/* For each lane whose events did not fit in the ring buffer: the number that follows that of the
 * last one dropped. */
GROWING_MAP(struct es_lane_key, __u64, ES_MAX_FOLLOWED) drops SEC(".maps");

static __always_inline void ask_for_drain(void)
{
    static const struct es_forwarded item = {ES_FORWARDED_DRAIN_REQUEST};
    bpf_ringbuf_output(&forwarded, (void *)&item, sizeof item, BPF_RB_FORCE_WAKEUP);
}

/* Copies `data` from the process into the ring buffer. The verifier needs a constant size for the
 * reservation, and that is `room`. */
static __always_inline bool forward(struct es_forwarded header, const void *data, const __u64 room)
{
    __u64 size = header.size;
    barrier_var(size);
    struct es_forwarded *item =
        size <= room ? bpf_ringbuf_reserve(&forwarded, sizeof header + room, 0) : NULL;
    if (!item)
        return false;
    *item = header;
    if (bpf_probe_read_user(item + 1, size, data)) {
        bpf_ringbuf_discard(item, BPF_RB_NO_WAKEUP);
        return false;
    }
    if (header.tid && size == ES_NAME_HEADER_BYTES)
        bpf_get_current_comm((char *)(item + 1) + ES_NAME_HEADER_BYTES, ES_THREAD_NAME_BYTES);
    /* Waking the loader for every name would slow the target, and it reads the ring buffer before
     * each report anyway. So it is woken only when another WAKE_EVERY_BYTES have piled up. */
    __u64 waiting = bpf_ringbuf_query(&forwarded, BPF_RB_AVAIL_DATA);
    bool crowded =
        waiting / WAKE_EVERY_BYTES != (waiting - room - ITEM_OVERHEAD) / WAKE_EVERY_BYTES &&
        waiting > WAKE_EVERY_BYTES;
    bpf_ringbuf_submit(item, crowded ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return true;
}

__noinline int spill_name(const struct es_forwarded *header, __u64 id, __u64 address)
{
    struct es_spilled_name spilled = {0};
    __u64 size = header ? header->size : ~0ULL;
    barrier_var(size);
    if (!header || size > sizeof spilled.name ||
        bpf_probe_read_user(spilled.name, size, (void *)address))
        return false;
    spilled.header = *header;
    if (bpf_map_update_elem(&spilled_names, &id, &spilled, BPF_ANY))
        return false;
    add_in_order(&new_spilled_names, 1);
    return true;
}

/* This is not inlined, so that its stack space is free again when its caller calls spill_name(). */
static __noinline bool copy_name(struct es_forwarded *header, const struct evalsnoop_name *name,
                                 __u32 kind)
{
    if (kind == EVALSNOOP_NAME_THREAD)
        header->tid = visible_tid((struct task_struct *)bpf_get_current_task());
    return header->size <= ES_SHORT_NAME_BYTES ? forward(*header, name, ES_SHORT_NAME_BYTES)
                                               : forward(*header, name, sizeof *name);
}

/* No loss is counted here for a name that is dropped. The loader counts it when it finds an id
 * without a name. */
static __noinline void forward_name(const struct evalsnoop_message *message, __u64 process)
{
    const struct evalsnoop_name *name = (void *)message->data;
    __u64 id;
    __u32 kind;
    if (bpf_probe_read_user(&id, sizeof id, &name->id) ||
        bpf_probe_read_user(&kind, sizeof kind, &name->kind) || bpf_map_lookup_elem(&named, &id))
        return;
    struct es_forwarded header = {ES_FORWARDED_NAME, message->size, .process = process};
    bool sent = copy_name(&header, name, kind);
    /* The loader reads spilled names first, so a spilled stack could overtake its functions'
     * names. */
    if (!sent && kind != EVALSNOOP_NAME_STACK)
        sent = spill_name(&header, id, message->data);
    /* A thread's name is not remembered, since no other process will send the same one. */
    if (sent && kind != EVALSNOOP_NAME_THREAD)
        bpf_map_update_elem(&named, &id, &(__u8){1}, BPF_ANY);
}

struct event_batch {
    const struct evalsnoop_event *events;
    __u64 count;
    struct es_lane_key lane;
};

/* The loader counts dropped events by the gaps in their numbers. `drops` tells it of a gap that no
 * later event follows. */
static long forward_some_events(__u32 index, struct event_batch *batch)
{
    __u64 first = (__u64)index * EVENTS_PER_ITEM, count = batch->count - first, last;
    if (first >= batch->count)
        return 1;
    count = count < EVENTS_PER_ITEM ? count : EVENTS_PER_ITEM;
    struct es_forwarded header = {ES_FORWARDED_EVENTS, count * sizeof *batch->events,
                                  batch->lane.lane, .process = batch->lane.process};
    /* The end of the ring buffer is kept for names, which the other verbs of a capture need. */
    bool has_room = bpf_ringbuf_query(&forwarded, BPF_RB_AVAIL_DATA) + KEPT_FOR_NAMES_BYTES <
                    bpf_ringbuf_query(&forwarded, BPF_RB_RING_SIZE);
    if (has_room && forward(header, batch->events + first, EVENTS_PER_ITEM * sizeof *batch->events))
        return 0;
    if (bpf_probe_read_user(&last, sizeof last, &batch->events[batch->count - 1].number) ||
        bpf_map_update_elem(&drops, &batch->lane, &(__u64){last + 1}, BPF_ANY))
        lose(ES_LOSS_UNREADABLE, batch->count - first);
    return 1;
}

/* The loader skips events whose numbers it has seen, so it does no harm to forward them twice. */
__noinline int forward_events(__u64 process, __u32 lane, __u64 events, __u64 count)
{
    struct event_batch batch = {(void *)events, count, {process, lane}};
    bpf_loop(EVALSNOOP_BATCH_EVENTS / EVENTS_PER_ITEM, forward_some_events, &batch, 0);
    return 0;
}
