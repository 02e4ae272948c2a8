/* The final read: fetching the counts that a process has not sent when it is killed, or when it
 * ends or execs without saying goodbye.
 *
 * This must run in its last thread, after all have left user space and before the memory goes. From
 * Linux 6.16 the scheduler's tracepoints for exit and exec come at that time. In older kernels the
 * one for exit comes too late, so the loader hooks the function that frees a thread's uprobe state,
 * which every exit and exec calls in time. Where the kernel allows neither, the process is reported
 * as cut off. */
#pragma once

#include "bpf/batches_resident.bpf.h"

/* This is enough steps for the largest batch, and keeps a hostile process's exit to about a
 * second. */
#define FINAL_READ_BUDGET (2 * EVALSNOOP_MAX_HELD_RECORDS)

struct active_process {
    __u64 process;
    __u64 control;
};

/* The processes that may hold unsent data, with their ids and control blocks. The key is the PID in
 * the root namespace. The map of followed processes will not do, because it may have dropped a
 * process by the time of its final read. */
GROWING_MAP(__u32, struct active_process, ES_MAX_FOLLOWED) active_processes SEC(".maps");

struct line_walk {
    struct reader *reader;
    __u64 next; /* a struct evalsnoop_line_counts */
    __u64 slot;
};

static long take_code_lines(__u32 index, struct line_walk *walk)
{
    struct reader *reader = walk->reader;
    __u64 code = walk->next;
    if (!code || is_spent(reader))
        return 1;
    walk->next = read_word(reader, FIELD(evalsnoop_line_counts, code, next));
    reader->id = read_word(reader, FIELD(evalsnoop_line_counts, code, file));
    reader->first_line = read_half(reader, FIELD(evalsnoop_line_counts, code, first_line));
    if (read_word(reader, FIELD(evalsnoop_line_counts, code, audience)) >> walk->slot & 1)
        take_counts(reader, read_word(reader, FIELD(evalsnoop_line_counts, code, counts)),
                    read_half(reader, FIELD(evalsnoop_line_counts, code, span)));
    return 0;
}

/* Takes the counts that are still in the counters of lines. A thread moves those into records
 * before a flush, so only the final read finds any. */
__noinline int take_lines(struct reader *reader, __u64 slot)
{
    if (!reader)
        return 0;
    __u64 move = FIELD(evalsnoop_batch_view, reader->batch, move);
    reader->ids = 0;
    reader->moved = read_word(reader, FIELD(evalsnoop_line_move, move, counter));
    if (reader->moved &&
        read_word(reader, read_word(reader, FIELD(evalsnoop_line_move, move, total))) !=
            read_word(reader, FIELD(evalsnoop_line_move, move, goal)))
        reader->moved = 0;
    struct line_walk walk = {
        reader, read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, lines)), slot % 64};
    bpf_loop(MAX_LOOPS, take_code_lines, &walk, 0);
    return 0;
}

__noinline int take_events(struct reader *reader)
{
    if (!reader)
        return 0;
    __u64 count = read_word(reader, FIELD(evalsnoop_batch_view, reader->batch, event_count));
    reader->budget -= count < EVALSNOOP_BATCH_EVENTS ? count : EVALSNOOP_BATCH_EVENTS;
    return forward_events(
        reader->store.process, read_half(reader, FIELD(evalsnoop_lane_view, reader->lane, number)),
        read_word(reader, FIELD(evalsnoop_batch_view, reader->batch, events)), count);
}

/* Makes a record of a hold of the GIL, or a wait for it, that the end of the process has cut short.
 * Index 0 is the holder, and the waiters follow. */
static long take_lock_user(__u32 index, struct reader **context)
{
    struct reader *reader = *context;
    __u64 user = index ? reader->array + (index - 1) * sizeof(struct evalsnoop_lock_user)
                       : FIELD(evalsnoop_lane_view, reader->lane, holder);
    struct evalsnoop_record record = {
        {read_word(reader, FIELD(evalsnoop_lock_user, user, thread)),
         read_word(reader, FIELD(evalsnoop_lock_user, user, since_ns)),
         index ? EVALSNOOP_KIND_OPEN_WAIT : EVALSNOOP_KIND_OPEN_HOLD},
        .sum = {bpf_ktime_get_ns(),
                read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, contended_since_ns))}};
    if (record.key.id & 1)
        store_record(&reader->store, &record);
    return is_spent(reader);
}

__noinline int take_lock_users(struct reader *reader)
{
    if (!reader)
        return 0;
    __u64 count = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, waiter_count));
    reader->array = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, waiters));
    bpf_loop(1 + (count < EVALSNOOP_LISTED_WAITERS ? count : EVALSNOOP_LISTED_WAITERS),
             take_lock_user, &reader, 0);
    return 0;
}

static __always_inline void take_whole_lane(struct reader *reader)
{
    int slot = find_batch(reader);
    if (slot < 0)
        return;
    take_lane(reader, ~0ULL);
    if (features & EVALSNOOP_FEATURE_LINES)
        take_lines(reader, slot);
    if (features & EVALSNOOP_FEATURE_GIL)
        take_lock_users(reader);
    if (features & EVALSNOOP_EVENT_FEATURES)
        take_events(reader);
}

static long take_next_lane(__u32 index, struct reader *reader)
{
    if (!reader->lane || is_spent(reader))
        return 1;
    take_whole_lane(reader);
    reader->lane = read_word(reader, FIELD(evalsnoop_lane_view, reader->lane, next));
    return 0;
}

/* `is_alone` is false if other threads may still be counting. */
static __always_inline int final_read(bool is_alone)
{
    __u32 pid = bpf_get_current_pid_tgid() >> 32;
    const struct active_process *active = bpf_map_lookup_elem(&active_processes, &pid);
    if (!active)
        return 0;
    struct reader reader = {
        .store.process = active->process, .lane = active->control, .budget = FINAL_READ_BUDGET};
    struct es_heard *latest = bpf_map_lookup_elem(&heard, &reader.store.process);
    /* Two threads can both find that none is left. Only one of them deletes the entry. */
    if (bpf_map_delete_elem(&active_processes, &pid) || !latest ||
        latest->standing != ES_STANDING_ACTIVE)
        return 0;
    if (features & EVALSNOOP_FEATURE_PEAK)
        note_resident(reader.store.process);
    reader.store = open_store(reader.store.process);
    reader.lane = read_word(&reader, FIELD(evalsnoop_control, reader.lane, lanes));
    bpf_loop(ES_MAX_LANES, take_next_lane, &reader, 0);
    close_store(&reader.store);
    latest->standing =
        reader.failed || reader.lane || !is_alone ? ES_STANDING_CUT_OFF : ES_STANDING_DONE;
    return 0;
}

static __always_inline int live_threads(void)
{
    return BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), signal, live.counter);
}

static __always_inline int final_read_at_exit(void)
{
    return live_threads() == 0 ? final_read(true) : 0;
}

/* uprobe_free_utask() runs for every thread that exits, and at an exec. The last thread of an exit
 * finds no live thread left. In an exec, which has ended the others by now, it finds only
 * itself. */
static __always_inline int final_read_at_release(void)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    return live_threads() == BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) ? final_read(true) : 0;
}

/* The kernel skips a program if another run of it has been preempted on this CPU. That does happen
 * when the workers of a pool all end at once, so each hook for an exit has a second program to
 * stand in. */

SEC("?raw_tp/sched_process_exit")
int on_exiting(void *context)
{
    return final_read_at_exit();
}

SEC("?raw_tp/sched_process_exit")
int on_exiting_too(void *context)
{
    return final_read_at_exit();
}

SEC("?fentry/uprobe_free_utask")
int on_release(void *context)
{
    return final_read_at_release();
}

SEC("?fentry/uprobe_free_utask")
int on_release_too(void *context)
{
    return final_read_at_release();
}

/* arm64 has no fentry before Linux 6.4. A kprobe's program is never preempted. */
SEC("?kprobe/uprobe_free_utask")
int on_release_by_kprobe(void *context)
{
    return final_read_at_release();
}

SEC("?raw_tp/sched_prepare_exec")
int on_execing(void *context)
{
    return final_read(live_threads() == 1);
}
