/* Receives the messages of probed interpreters, and adds their records up in a hash map.
 *
 * There are two such maps. This program fills one while the loader empties the other, so the loader
 * never deletes an entry that is being added to, and a message lands whole on one side.
 *
 * A uprobe program can be preempted, so there is no per-CPU scratch space here. All that a message
 * says comes from an untrusted process. */
#include "bpf/tally.h"
#include "bpf/followed.bpf.h"
#include "bpf/loss.bpf.h"

#include <bpf/usdt.bpf.h>

#define LOADER_PATIENCE_NS 2500000000ULL
#define SHORT_NAME_BYTES 248
#define EVENTS_PER_NOTICE 128
#define WAKE_EVERY_BYTES (256 * 1024)
#define NOTICE_OVERHEAD (sizeof(struct es_notice) + BPF_RINGBUF_HDR_SZ)
#define RETRIES 8

const volatile __u64 token;
const volatile bool per_process;
const volatile __u64 filling_at; /* entries */

volatile __u32 side;
__u64 busy[2]; /* programs at work on each side */
__u64 entries[2];
struct es_overflow overflow;

/* The loader sets the sizes that are 1 here. */
struct tally_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, struct es_tally_key);
    __type(value, struct es_tally);
} side0 SEC(".maps"), side1 SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, __u64); /* an id whose name has been passed on */
    __type(value, __u8);
} named SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, ES_MAX_FOLLOWED);
    __type(key, __u64);   /* process id */
    __type(value, __u32); /* enum es_standing */
} standings SEC(".maps");

/* `marks` is for the lanes that the loader has copied: the sequence number of their latest records.
 * `drops` is for those that have had events dropped: the number after that of the last one. */
struct lane_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, ES_MAX_FOLLOWED);
    __type(key, struct es_lane_key);
    __type(value, __u64);
} marks SEC(".maps"), drops SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1);
} notices SEC(".maps");

struct batch {
    const struct evalsnoop_record *records;
    __u64 process;
    __u32 side;
};

static const struct es_tally empty_tally = {.min = ~0ULL};

static __always_inline struct es_tally *find_or_add(void *map, __u64 *size,
                                                    const struct es_tally_key *key)
{
    struct es_tally *tally = bpf_map_lookup_elem(map, key);
    if (tally)
        return tally;
    if (bpf_map_update_elem(map, key, &empty_tally, BPF_NOEXIST) == 0 &&
        __sync_fetch_and_add(size, 1) == filling_at)
        bpf_ringbuf_output(&notices, &(struct es_notice){ES_NOTICE_FILLING},
                           sizeof(struct es_notice), BPF_RB_FORCE_WAKEUP);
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

/* Global, so that the verifier goes through it once and not for each path that leads here. */
__noinline int add_record(struct es_tally *tally, const struct evalsnoop_record *record)
{
    if (!tally || !record)
        return 0;
    add(&tally->count, record->count);
    add(&tally->sum[0], record->sum[0]);
    add(&tally->sum[1], record->sum[1]);
    if (!(record->max | record->buckets[0]))
        return 0;
    keep_extreme(&tally->min, record->min, true);
    keep_extreme(&tally->max, record->max, false);
    for (int i = 0; i < EVALSNOOP_OCTAVE_BUCKETS; i++)
        add(&tally->buckets[i], record->buckets[i]);
    return 0;
}

static long fold_record(__u32 index, struct batch *batch)
{
    struct evalsnoop_record record;
    if (bpf_probe_read_user(&record, sizeof record, batch->records + index)) {
        lose(ES_LOSS_UNREADABLE, 1);
        return 0;
    }
    struct es_tally_key key = {record.key, batch->process};
    struct es_tally *tally = batch->side ? find_or_add(&side1, &entries[1], &key)
                                         : find_or_add(&side0, &entries[0], &key);
    if (tally)
        add_record(tally, &record);
    else if (evalsnoop_counts_events(record.key.tag))
        add(&overflow.events, record.count);
    else
        add(&overflow.details, record.count);
    return 0;
}

/* Once this has returned, the loader will not drain that side until busy[] falls again. */
static __always_inline __u32 take_side(void)
{
    __u32 taken = side & 1;
    __sync_fetch_and_add(&busy[taken], 1);
    for (int i = 0; i < RETRIES && taken != (side & 1); i++) {
        __sync_fetch_and_add(&busy[taken], -1);
        taken ^= 1;
        __sync_fetch_and_add(&busy[taken & 1], 1);
    }
    return taken & 1;
}

static __always_inline void fold(const struct evalsnoop_message *message, __u64 process)
{
    __u64 *mark = bpf_map_lookup_elem(&marks, &(struct es_lane_key){process, message->lane});
    if (mark)
        *mark = message->sequence;
    __u32 taken = take_side();
    struct batch batch = {(void *)message->data, per_process ? process : 0, taken};
    __u32 count = message->size < EVALSNOOP_BATCH_RECORDS ? message->size : EVALSNOOP_BATCH_RECORDS;
    bpf_loop(count, fold_record, &batch, 0);
    __sync_fetch_and_add(&busy[taken], -1);
}

static __always_inline bool copy_notice(struct es_notice header, const void *data, const __u64 room)
{
    __u64 size = header.size;
    barrier_var(size);
    struct es_notice *notice =
        size <= room ? bpf_ringbuf_reserve(&notices, sizeof header + room, 0) : NULL;
    if (!notice)
        return false;
    *notice = header;
    if (bpf_probe_read_user(notice + 1, size, data)) {
        bpf_ringbuf_discard(notice, BPF_RB_NO_WAKEUP);
        return false;
    }
    /* The loader looks before each report anyway. Waking it for every name would cost the target.
     */
    __u64 waiting = bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA);
    bool crowded =
        waiting / WAKE_EVERY_BYTES != (waiting - room - NOTICE_OVERHEAD) / WAKE_EVERY_BYTES &&
        waiting > WAKE_EVERY_BYTES;
    bpf_ringbuf_submit(notice, crowded ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return true;
}

/* A name that is dropped here is counted when the loader finds that it lacks it. */
static __always_inline void pass_name_on(const struct evalsnoop_message *message, __u64 process)
{
    const struct evalsnoop_name *name = (void *)message->data;
    __u64 id;
    __u32 kind;
    if (bpf_probe_read_user(&id, sizeof id, &name->id) ||
        bpf_probe_read_user(&kind, sizeof kind, &name->kind) || bpf_map_lookup_elem(&named, &id))
        return;
    struct es_notice header = {ES_NOTICE_NAME, message->size, .process = process};
    if (kind == EVALSNOOP_NAME_THREAD)
        header.tid = visible_tid((struct task_struct *)bpf_get_current_task());
    bool sent = header.size <= SHORT_NAME_BYTES ? copy_notice(header, name, SHORT_NAME_BYTES)
                                                : copy_notice(header, name, sizeof *name);
    /* No other process will send the name of this thread. */
    if (sent && kind != EVALSNOOP_NAME_THREAD)
        bpf_map_update_elem(&named, &id, &(__u8){1}, BPF_ANY);
}

struct timeline {
    const struct evalsnoop_event *events;
    __u64 count;
    struct es_lane_key lane;
};

/* The loader finds what was dropped from gaps in the numbers, and from `drops` if nothing follows.
 */
static long pass_events_on(__u32 index, struct timeline *timeline)
{
    __u64 first = (__u64)index * EVENTS_PER_NOTICE, count = timeline->count - first, last;
    if (first >= timeline->count)
        return 1;
    count = count < EVENTS_PER_NOTICE ? count : EVENTS_PER_NOTICE;
    struct es_notice header = {ES_NOTICE_EVENTS, count * sizeof *timeline->events,
                               timeline->lane.lane, .process = timeline->lane.process};
    if (copy_notice(header, timeline->events + first, EVENTS_PER_NOTICE * sizeof *timeline->events))
        return 0;
    if (bpf_probe_read_user(&last, sizeof last, &timeline->events[timeline->count - 1].number) ||
        bpf_map_update_elem(&drops, &timeline->lane, &(__u64){last + 1}, BPF_ANY))
        lose(ES_LOSS_UNREADABLE, timeline->count - first);
    return 1;
}

static __always_inline void set_standing(__u64 process, __u32 standing)
{
    if (bpf_map_update_elem(&standings, &process, &standing, BPF_ANY))
        lose(ES_LOSS_PROCESS_EVENTS, 1);
}

/* The answer makes the interpreter wait for the loader, so a stopped loader must not give it. */
static __always_inline void answer_hello(__u64 process, __u64 can_hear)
{
    const struct es_scope *ours = get_scope();
    set_standing(process, ES_STANDING_GREETED);
    if (can_hear && ours && bpf_ktime_get_ns() < ours->heartbeat_ns + LOADER_PATIENCE_NS)
        bpf_send_signal_thread(EVALSNOOP_HELLO_SIGNAL);
}

/* The cookie is our lease on the binary that this was hit in. */
SEC("usdt")
int BPF_USDT(on_message, const struct evalsnoop_message *address)
{
    struct evalsnoop_message message;
    __u64 process = followed_id((struct task_struct *)bpf_get_current_task());
    if (!process || bpf_probe_read_user(&message, sizeof message, address))
        return 0;
    if (message.kind == EVALSNOOP_MESSAGE_HELLO && message.size == bpf_usdt_cookie(ctx))
        answer_hello(process, message.data);
    if (message.token != token)
        return 0;
    if (message.kind == EVALSNOOP_MESSAGE_RECORDS)
        fold(&message, process);
    else if (message.kind == EVALSNOOP_MESSAGE_NAME)
        pass_name_on(&message, process);
    else if (message.kind == EVALSNOOP_MESSAGE_EVENTS)
        bpf_loop(EVALSNOOP_BATCH_EVENTS / EVENTS_PER_NOTICE, pass_events_on,
                 &(struct timeline){(void *)message.data, message.size, {process, message.lane}},
                 0);
    else if (message.kind == EVALSNOOP_MESSAGE_ACTIVE)
        set_standing(process, ES_STANDING_ACTIVE);
    else if (message.kind == EVALSNOOP_MESSAGE_GOODBYE)
        set_standing(process, ES_STANDING_DONE);
    return 0;
}

/* Never runs. Being attached keeps the lease's semaphore up. */
SEC("usdt")
int on_lease(struct pt_regs *context)
{
    return 0;
}
