/* The program behind evalsnoop:message, which receives all that probed interpreters send.
 *
 * An interpreter sums its events into records, and fires the probe when it has a batch of them.
 * This program then reads the batch out of the process and adds it to hash maps, which the loader
 * drains. It also answers the handshake of an interpreter that is starting. Each tracer loads a
 * copy of its own, which knows its messages by their token. The parts, each built on the one
 * before:
 *
 *     batches_forward.bpf.h      passes names and the events of a trace on to the loader
 *     batches_store.bpf.h        adds records up
 *     batches_lanes.bpf.h        reads records and counters out of the process
 *     batches_resident.bpf.h     notes how much memory the process has
 *     batches_final_read.bpf.h   does both once more as the process ends
 *
 * A uprobe program can be preempted, so there is no per-CPU scratch space here. All that a message
 * says comes from an untrusted process. */
#include "bpf/batches_final_read.bpf.h"
#include "bpf/inode.bpf.h"

/* A loader beats once a second. No process waits for the decision of one that is suspended. */
#define HEARTBEAT_PATIENCE_NS 2000000000ULL
#define FLUSH_BUDGET \
    (16 * EVALSNOOP_BATCH_RECORDS + (features & EVALSNOOP_FEATURE_SITES ? EVALSNOOP_MAX_SITES : 0))

/* The slot that the handshake gives to new interpreters, with its lease left 0. Its token is 0
 * unless they are wanted. */
struct evalsnoop_slot request;

/* The new processes that the loader has taken note of. Only the loader writes this. */
GROWING_MAP(__u64, __u8, ES_MAX_FOLLOWED) known SEC(".maps");

static __always_inline void set_standing(__u64 process, __u32 standing, __u32 attachment)
{
    struct es_heard *latest = bpf_map_lookup_elem(&heard, &process);
    if (latest)
        latest->standing = standing;
    else if (bpf_map_update_elem(&heard, &process, &(struct es_heard){standing, attachment},
                                 BPF_NOEXIST))
        lose(ES_LOSS_PROCESS_EVENTS, 1);
}

static __always_inline bool is_loader_at_work(void)
{
    const struct es_scope *ours = get_scope();
    return ours && bpf_ktime_get_ns() < ours->heartbeat_ns + HEARTBEAT_PATIENCE_NS;
}

/* Whether to answer yes to a message of the handshake. probes/runtime/lifecycle/handshake.c is the
 * side that asks. */
static __always_inline bool answer(const struct evalsnoop_message *message, __u64 process,
                                   __u32 attachment)
{
    if (message->kind == EVALSNOOP_MESSAGE_KNOWN)
        return !request.token || bpf_map_lookup_elem(&known, &process);
    enum es_membership membership = membership_of(process);
    if (!request.token || membership == ES_STRANGER)
        return false;
    if (message->kind == EVALSNOOP_MESSAGE_DECIDING)
        return membership == ES_UNDECIDED && is_loader_at_work();
    __u64 offset = message->data;
    barrier_var(offset);
    if (message->kind == EVALSNOOP_MESSAGE_SPELL)
        return offset < sizeof request && ((const __u8 *)&request)[offset] & message->size;
    if (!bpf_map_lookup_elem(&heard, &process))
        set_standing(process, ES_STANDING_GREETED, attachment);
    return message->data && membership == ES_MEMBER;
}

static __always_inline void activate(__u64 process, __u64 control, __u32 attachment)
{
    __u32 pid = bpf_get_current_pid_tgid() >> 32;
    set_standing(process, ES_STANDING_ACTIVE, attachment);
    bpf_map_update_elem(&active_processes, &pid, &(struct active_process){process, control},
                        BPF_ANY);
}

static __always_inline void take_flush(__u64 process, __u64 lane, __u64 end)
{
    struct reader reader = {open_store(process), lane, .budget = FLUSH_BUDGET};
    if (find_batch(&reader) >= 0)
        take_lane(&reader, end);
    close_store(&reader.store);
    if (reader.failed)
        lose(ES_LOSS_UNREADABLE, 1);
}

/* The next two are not inlined into on_message(). A flush makes deep calls, and needs the stack
 * space that their variables would take. */
static __noinline __u64 current_process(void)
{
    return followed_id((struct task_struct *)bpf_get_current_task());
}

static __noinline void take_other_message(const struct evalsnoop_message *message, __u64 process,
                                          __u64 cookie)
{
    union es_lease_cookie through = {cookie};
    if (message->kind <= EVALSNOOP_MESSAGE_KNOWN || message->kind == EVALSNOOP_MESSAGE_DECIDING) {
        if (message->lane == through.lease && answer(message, process, through.attachment))
            bpf_send_signal_thread(EVALSNOOP_YES_SIGNAL);
        return;
    }
    if (message->token != token)
        return;
    if (message->kind == EVALSNOOP_MESSAGE_GOODBYE && features & EVALSNOOP_FEATURE_PEAK)
        note_resident(process);
    if (message->kind == EVALSNOOP_MESSAGE_EVENTS)
        forward_events(process, message->lane, message->data, message->size);
    else if (message->kind == EVALSNOOP_MESSAGE_ACTIVE)
        activate(process, message->data, through.attachment);
    else if (message->kind == EVALSNOOP_MESSAGE_GOODBYE)
        set_standing(process, ES_STANDING_DONE, through.attachment);
    else if (message->kind == EVALSNOOP_MESSAGE_NO_MEMORY)
        lose(ES_LOSS_TARGET_MEMORY, 1);
}

SEC("uprobe")
int BPF_KPROBE(on_message, const struct evalsnoop_message *address)
{
    struct evalsnoop_message message;
    __u64 process = current_process();
    if (!process || bpf_probe_read_user(&message, sizeof message, address))
        return 0;
    if (message.kind == EVALSNOOP_MESSAGE_FLUSH && message.token == token)
        take_flush(process, message.data, message.size);
    else if (message.kind == EVALSNOOP_MESSAGE_NAME && message.token == token)
        forward_name(&message, process);
    else
        take_other_message(&message, process, bpf_get_attach_cookie(ctx));
    return 0;
}

/* This never runs, as its probe is never hit. Being attached keeps that probe's semaphore up, which
 * tells the interpreter that this tracer is alive. */
SEC("uprobe")
int on_lease(struct pt_regs *context)
{
    return 0;
}
