/* Times the waits for CPython's GIL from the kernel, with nothing in the process.
 *
 * A thread that finds the GIL taken sleeps on its condition variable, with a timeout. That is a
 * futex call, and the wait begins there. When the call returns, the thread may not get the GIL: the
 * timeout has run out, or another thread is quicker, or it must first sleep on the GIL's mutex. If
 * it does get it, the kernel is not told. So a wake-up ends the wait only provisionally, and the
 * thread's next futex call settles the matter by the GIL's own count of switches. With none since
 * the wake-up, or one to another thread, it is still the same wait. Otherwise the thread has had
 * the GIL, and the wait ended when it woke, or when it next got a CPU if it lost that at once.
 *
 * A thread that lets go while another sleeps must wake that one, which is a futex call too. If it
 * has kept others waiting for long, its stack is walked there.
 *
 * The hooks are the tracepoints of all system calls, which every kernel with BTF offers and which
 * need no tracefs. Unlike a hook on the futex function, they also see the end of a call that began
 * before the attach. Unlike the scheduler's, they run where the thread's memory can be read. */
#include "bpf/stock_gil.h"
#include "bpf/loss.bpf.h"
#include "bpf/stacks.bpf.h"

#include <linux/futex.h>

enum {
    LITTLE_CPU_NS = 100000,
    FIRST_RESTART_CODE =
        512, /* from here on, an error means that a signal has interrupted the call */

    /* musl has each waiter sleep on a word of its own, in a node on its stack. The condition
     * variable points to a list of those, with the newest first. */
    MUSL_COND_HEAD = 8,
    MUSL_NODE_NEXT = 8,
    MUSL_NODE_WORD = 20,
    MUSL_NODES_SEARCHED = 16,
};

struct es_gil_layout gil_layouts[ES_MAX_LAYOUTS]; /* beside `layouts` */

GROWING_MAP(__u32, struct es_gil_thread, ES_MAX_WAITING) threads SEC(".maps"); /* by kernel id */
GROWING_MAP(struct es_gil_key, struct es_contention, ES_MAX_FOLLOWED) contentions SEC(".maps");

/* `users` is a lock, which also guards the same CPU's scratch area. */
struct hold_buffer {
    __u64 users;
    struct es_hold_record hold;
    struct es_walked_frame frames[ES_MAX_DEPTH];
};

MAP(ARRAY, __u32, struct hold_buffer, 1) hold_buffers SEC(".maps"); /* one for each CPU */

/* One futex call, and the search for the GIL that it concerns. */
struct call {
    struct task_struct *task;
    __u64 process;
    __u64 runtime;
    __u64 address;
    __u64 interpreter; /* the next to look at */
    __u64 gil;         /* 0 until it is found */
    __u32 layout;
};

#define FRAMES_OF(call) (&layouts[es_below((call)->layout, ES_MAX_LAYOUTS)])
#define GIL_OF(call) (&gil_layouts[es_below((call)->layout, ES_MAX_LAYOUTS)])

/* Reading a GIL. With `is_remote`, which must be a constant, the task is not the current one. */

static __always_inline bool copy(const struct call *call, bool is_remote, void *into, __u32 size,
                                 __u64 address)
{
    return !(is_remote ? bpf_copy_from_user_task(into, size, (void *)address, call->task, 0)
                       : bpf_probe_read_user(into, size, (void *)address));
}

static __always_inline __u64 word_at(const struct call *call, bool is_remote, __u64 address)
{
    __u64 word;
    return copy(call, is_remote, &word, sizeof word, address) ? word : 0;
}

static __always_inline struct es_gil_state read_gil(const struct call *call, bool is_remote,
                                                    __u64 gil)
{
    __u64 head[ES_GIL_HEAD_BYTES / 8];
    copy(call, is_remote, head, sizeof head, gil);
    return es_gil_state_of(GIL_OF(call), head);
}

static __always_inline bool is_holder(const struct call *call, const struct es_gil_state *state)
{
    return es_is_thread(word_at(call, false, state->holder + FRAMES_OF(call)->thread_id),
                        thread_pointer(call->task));
}

/* Returns the GIL of the next interpreter, or 0. The search ends when there is none after it. */
static __always_inline __u64 next_gil(struct call *call, bool is_remote)
{
    if (GIL_OF(call)->runtime_gil)
        return call->runtime + GIL_OF(call)->runtime_gil;
    __u64 interpreter = call->interpreter;
    if (!interpreter &&
        !(interpreter =
              word_at(call, is_remote, call->runtime + FRAMES_OF(call)->runtime_interpreters)))
        return 0;
    call->interpreter = word_at(call, is_remote, interpreter + FRAMES_OF(call)->interpreter_next);
    return word_at(call, is_remote, interpreter + GIL_OF(call)->interpreter_gil);
}

static __always_inline bool sleeps_on(const struct call *call, bool is_remote, __u64 gil)
{
    __u64 cond = gil + GIL_OF(call)->cond;
    if (call->address >= cond && call->address < gil + GIL_OF(call)->mutex)
        return true;
    /* glibc has a counter in that place, which is too small to be a stack's address. */
    __u64 node = word_at(call, is_remote, cond + MUSL_COND_HEAD);
    for (int i = 0; i < MUSL_NODES_SEARCHED && node >> 32; i++) {
        if (node + MUSL_NODE_WORD == call->address)
            return true;
        node = word_at(call, is_remote, node + MUSL_NODE_NEXT);
    }
    return false;
}

static __always_inline long look_for_awaited(struct call *call, bool is_remote)
{
    __u64 gil = next_gil(call, is_remote);
    call->gil = gil && sleeps_on(call, is_remote, gil) ? gil : 0;
    return call->gil || !call->interpreter;
}

static long awaited_step(__u32 index, struct call *call)
{
    return look_for_awaited(call, false);
}

static long remote_awaited_step(__u32 index, struct call *call)
{
    return look_for_awaited(call, true);
}

/* Threads and their waits */

/* Returns false unless the process is one of those that this program serves. */
static __always_inline bool aim(struct call *call, __u64 process)
{
    const struct es_target *target = process ? bpf_map_lookup_elem(&targets, &process) : NULL;
    if (!target)
        return false;
    call->process = process;
    call->runtime = target->runtime;
    call->layout = target->layout;
    return true;
}

static __always_inline void send_thread(struct task_struct *task, __u32 kind,
                                        const struct es_gil_thread *thread)
{
    struct es_thread_record record = {{kind, .process = thread->process, .key = thread->tid},
                                      thread_pointer(task)};
    BPF_CORE_READ_STR_INTO(&record.name, task, comm);
    /* The loader must read a thread's name while it lives. */
    send(&record, sizeof record, kind == ES_RECORD_THREAD);
}

static __always_inline struct es_gil_thread *add_thread(const struct call *call,
                                                        struct es_gil_thread first)
{
    __u32 key = call->task->pid;
    first.process = call->process;
    first.tid = visible_tid(call->task);
    if (bpf_map_update_elem(&threads, &key, &first, BPF_NOEXIST))
        return NULL;
    send_thread(call->task, ES_RECORD_THREAD, &first);
    return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline struct es_contention *contention_of(__u64 process, __u64 gil)
{
    return bpf_map_lookup_elem(&contentions, &(struct es_gil_key){process, gil});
}

static __always_inline void end_wait(struct es_gil_thread *thread, __u32 kind, __u64 ended_ns)
{
    struct es_wait_record record = {
        {kind, .process = thread->process, .key = thread->tid}, thread->began_ns, ended_ns};
    if (!send(&record, sizeof record, false))
        lose(ES_LOSS_WAIT_DROPPED, 1);
    thread->phase = ES_NOT_WAITING;
}

/* A thread that goes to sleep proves that the present hold keeps it waiting. */
static __always_inline void note_sleeper(const struct call *call, __u64 gil,
                                         const struct es_gil_state *state, __u64 now)
{
    struct es_contention *contention = contention_of(call->process, gil);
    if (!contention) {
        bpf_map_update_elem(&contentions, &(struct es_gil_key){call->process, gil},
                            &(struct es_contention){0}, BPF_NOEXIST);
        if (!(contention = contention_of(call->process, gil)))
            return;
    }
    __sync_fetch_and_add(&contention->sleepers, 1);
    if (state->locked && (!contention->since_ns || contention->switches != state->switches)) {
        contention->since_ns = now;
        contention->switches = state->switches;
    }
}

/* How long the task has been ready to run without a CPU, in all. */
static __always_inline __u64 run_delay(const struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

static __always_inline void note_return(const struct task_struct *task,
                                        struct es_gil_thread *thread)
{
    thread->woken_ns = bpf_ktime_get_ns();
    thread->cpu_ns = task->se.sum_exec_runtime;
    thread->delay_ns = run_delay(task);
    thread->sleeps = task->nvcsw;
    thread->phase = ES_WAIT_WOKEN;
}

/* Whether it has done next to nothing since it woke, except to wait for a CPU. */
static __always_inline bool has_just_woken(const struct task_struct *task,
                                           const struct es_gil_thread *thread)
{
    return task->nvcsw == thread->sleeps &&
           task->se.sum_exec_runtime - thread->cpu_ns < LITTLE_CPU_NS;
}

static __always_inline void wake_up(const struct call *call, struct es_gil_thread *thread,
                                    bool is_interrupted)
{
    struct es_gil_state state = read_gil(call, false, thread->gil);
    thread->is_interrupted = is_interrupted;
    thread->switches = state.switches;
    note_return(call->task, thread);
    struct es_contention *contention = contention_of(thread->process, thread->gil);
    if (contention) {
        __sync_fetch_and_add(&contention->sleepers, -1);
        /* If this thread now takes the GIL, it keeps the other sleepers waiting from the start.
         * But the holder before it may have yet to make the call that ends its own hold. */
        if (!state.locked && !(contention->since_ns && contention->switches == state.switches)) {
            contention->since_ns = (__s64)contention->sleepers > 0 ? thread->woken_ns : 0;
            contention->switches = state.switches + 1;
        }
    }
    if (!state.enabled)
        end_wait(thread, ES_RECORD_WAIT, thread->woken_ns);
}

static __always_inline void fall_asleep(const struct call *call, struct es_gil_thread *thread,
                                        const struct es_gil_state *state, __u64 now)
{
    note_sleeper(call, thread->gil, state, now);
    /* The loader must never see this phase with the time of an earlier wait. */
    barrier();
    thread->phase = ES_WAIT_ASLEEP;
}

static __always_inline bool is_on_gil(const struct call *call, const struct es_gil_thread *thread)
{
    return call->gil == thread->gil || call->address - thread->gil < GIL_OF(call)->bytes;
}

/* Decides whether a call by a thread that has woken is a part of the same wait. If not, this ends
 * that wait. */
static __always_inline bool goes_on_waiting(const struct call *call, struct es_gil_thread *thread,
                                            bool sleeps)
{
    struct es_gil_state state = read_gil(call, false, thread->gil);
    __u64 switches = state.switches - thread->switches;
    bool is_prompt = has_just_woken(call->task, thread);
    bool holds = state.locked && is_holder(call, &state);
    bool has_had_gil = switches > 1 || (switches == 1 && (holds || is_holder(call, &state)));
    if (is_on_gil(call, thread) && is_prompt && holds && !sleeps) {
        thread->has_unlocked = false;
        thread->phase = ES_WAIT_CLOSING;
        return true;
    }
    bool is_still_trying = !has_had_gil && is_on_gil(call, thread);
    /* A thread that had let go of the mutex was on its way to sleep, whatever others have done
     * since. Unless it is prompt, that call was the end of a hold and only looked like this. */
    if (thread->has_unlocked ? is_prompt && (call->gil == thread->gil || is_still_trying)
                             : is_still_trying) {
        thread->has_unlocked = !sleeps;
        fall_asleep(call, thread, &state, bpf_ktime_get_ns());
        return true;
    }
    if (!has_had_gil && !sleeps && !thread->has_unlocked)
        return true; /* musl passes a wake-up on to the next sleeper */
    end_wait(thread, ES_RECORD_WAIT,
             thread->woken_ns + (is_prompt ? run_delay(call->task) - thread->delay_ns : 0));
    return false;
}

static __always_inline void begin_wait(const struct call *call, struct es_gil_thread *thread,
                                       const struct es_gil_state *state, bool has_unlocked)
{
    thread->began_ns = bpf_ktime_get_ns();
    thread->has_unlocked = has_unlocked;
    fall_asleep(call, thread, state, thread->began_ns);
}

static __always_inline void on_sleep(struct call *call, struct es_gil_thread *thread, bool is_timed)
{
    if (is_timed)
        bpf_loop(ES_MAX_INTERPRETERS, awaited_step, call, 0);
    if ((thread && thread->phase == ES_WAIT_WOKEN && goes_on_waiting(call, thread, true)) ||
        !call->gil)
        return;
    if (!thread && !(thread = add_thread(call, (struct es_gil_thread){0}))) {
        lose(ES_LOSS_WAIT_UNTIMED, 1);
        return;
    }
    struct es_gil_state state = read_gil(call, false, call->gil);
    thread->gil = call->gil;
    begin_wait(call, thread, &state, false);
}

/* Holds */

/* Looks for a GIL that this thread has just let go of, while others waited. */
static long dropped_step(__u32 index, struct call *call)
{
    __u64 gil = next_gil(call, false);
    const struct es_contention *contention = contention_of(call->process, gil);
    if (contention && contention->since_ns) {
        struct es_gil_state state = read_gil(call, false, gil);
        if (!state.locked && state.switches == contention->switches && is_holder(call, &state))
            call->gil = gil;
    }
    return call->gil || !call->interpreter;
}

/* This program can be preempted, so it must claim the CPU's scratch area. If that is taken, the
 * hold is sent without its stack. */
__noinline int send_hold(struct es_hold_record *hold)
{
    if (!hold)
        return false;
    __u32 cpu = bpf_get_smp_processor_id();
    __u64 process = hold->record.process;
    const struct es_target *target = bpf_map_lookup_elem(&targets, &process);
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    struct hold_buffer *buffer = bpf_map_lookup_elem(&hold_buffers, &cpu);
    if (!target || !scratch || !buffer || __sync_lock_test_and_set(&buffer->users, 1))
        return send(hold, sizeof *hold, false);
    buffer->hold = *hold;
    __u64 size = walk_for_event(bpf_get_current_task_btf(), target, scratch, &buffer->hold.record,
                                &buffer->hold.stack, buffer->frames);
    bool sent = send(&buffer->hold, sizeof *hold + size, false);
    __sync_lock_test_and_set(&buffer->users, 0);
    return sent;
}

/* On its way to sleep, a thread lets go of the GIL's mutex. If that wakes another, it may lose the
 * CPU for long, so its wait begins with that call. */
static __always_inline bool begins_by_unlocking(const struct call *call,
                                                struct es_gil_thread *thread)
{
    if (call->address - (thread->gil + GIL_OF(call)->mutex) >= sizeof(__u64))
        return false;
    struct es_gil_state state = read_gil(call, false, thread->gil);
    if (!state.locked || is_holder(call, &state))
        return false;
    begin_wait(call, thread, &state, true);
    return true;
}

/* Returns whether the call ends a long hold, and then fills `hold`. */
static __always_inline bool on_wake(struct call *call, struct es_gil_thread *thread,
                                    struct es_hold_record *hold)
{
    if (thread && ((thread->phase == ES_WAIT_WOKEN && goes_on_waiting(call, thread, false)) ||
                   begins_by_unlocking(call, thread)))
        return false;
    bpf_loop(ES_MAX_INTERPRETERS, dropped_step, call, 0);
    struct es_contention *contention = call->gil ? contention_of(call->process, call->gil) : NULL;
    if (!contention)
        return false;
    __u64 began = contention->since_ns, now = bpf_ktime_get_ns();
    contention->since_ns = 0;
    if (!began || now < began + ES_LONG_HOLD_NS)
        return false;
    if (!thread)
        add_thread(call, (struct es_gil_thread){0});
    *hold = (struct es_hold_record){
        {ES_RECORD_HOLD, .process = call->process, .key = visible_tid(call->task)},
        began,
        now,
        {ES_FRAMES_UNWALKED}};
    return true;
}

/* The hooks */

/* A call that is restarted has the arguments that it had before. */
static __always_inline bool may_be_futex(__u64 number)
{
    return number == ES_SYSCALL_FUTEX || number == ES_SYSCALL_RESTART;
}

static __always_inline bool is_sleep(const struct system_call *futex)
{
    int command = (int)futex->arguments[1] & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

/* The loader has put the address of an optional GIL in the target's `token`. */
__noinline int on_process_exit(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct es_record record = {ES_RECORD_GIL_ON, .process = followed_id(task)};
    const struct es_target *target = bpf_map_lookup_elem(&targets, &record.process);
    __s32 enabled;
    if (target && target->token &&
        !bpf_probe_read_user(&enabled, sizeof enabled, (void *)target->token) &&
        enabled == ES_GIL_STAYS_ON)
        send(&record, sizeof record, false);
    return 0;
}

/* Returns whether the call ends a long hold. This is apart from send_hold() because a walk of the
 * stack needs most of the room that the verifier allows a chain of calls. */
__noinline int on_futex(__u64 address, bool sleeps, bool is_timed, struct es_hold_record *hold)
{
    struct call call = {bpf_get_current_task_btf(), .address = address};
    __u32 key = call.task->pid;
    struct es_gil_thread *thread = bpf_map_lookup_elem(&threads, &key);
    if (!aim(&call, thread ? thread->process : followed_id(call.task))) {
        if (thread) /* it has been handed over, or has gone on to another program */
            bpf_map_delete_elem(&threads, &key);
        return false;
    }
    if (thread && thread->phase == ES_WAIT_ASLEEP) /* it woke just as find_waiters() saw it */
        wake_up(&call, thread, false);
    if (!sleeps)
        return hold && on_wake(&call, thread, hold);
    on_sleep(&call, thread, is_timed);
    return false;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_call, struct pt_regs *registers, long number)
{
    if (number == ES_SYSCALL_EXIT_GROUP)
        on_process_exit();
    if (!may_be_futex(number))
        return 0;
    struct system_call futex = system_call_of(registers);
    struct es_hold_record hold = {0};
    if (on_futex(futex.arguments[0], is_sleep(&futex), futex.arguments[3] != 0, &hold) &&
        !send_hold(&hold))
        lose(ES_LOSS_WAIT_DROPPED, 1);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, struct pt_regs *registers, long result)
{
    if (!may_be_futex(system_call_number(registers)))
        return 0;
    struct call call = {bpf_get_current_task_btf()};
    __u32 key = call.task->pid;
    struct es_gil_thread *thread = bpf_map_lookup_elem(&threads, &key);
    if (thread && thread->phase == ES_WAIT_CLOSING)
        note_return(call.task, thread);
    if (thread && thread->phase == ES_WAIT_ASLEEP && aim(&call, thread->process))
        wake_up(&call, thread, result <= -FIRST_RESTART_CODE);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
    __u32 key = BPF_CORE_READ(task, pid);
    struct es_gil_thread *thread = bpf_map_lookup_elem(&threads, &key);
    if (!thread)
        return 0;
    if (thread->phase == ES_WAIT_ASLEEP ||
        (thread->phase == ES_WAIT_WOKEN && thread->is_interrupted &&
         BPF_CORE_READ(task, exit_code)))
        end_wait(thread, ES_RECORD_FATAL_WAIT, bpf_ktime_get_ns());
    else if (thread->phase != ES_NOT_WAITING)
        end_wait(thread, ES_RECORD_WAIT, thread->woken_ns);
    send_thread(task, ES_RECORD_THREAD_END, thread);
    bpf_map_delete_elem(&threads, &key);
    return 0;
}

/* Opens the waits that were going on before the attach. Their threads would come back by themselves
 * after the switch interval, but a program can make that as long as it likes. */
SEC("iter.s/task")
int find_waiters(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || !task->mm || task->__state == 0)
        return 0;
    __u64 ran_ns = task->se.sum_exec_runtime;
    struct system_call futex = system_call_of((void *)bpf_task_pt_regs(task));
    struct call call = {task, .address = futex.arguments[0]};
    if (!may_be_futex(futex.number) || !is_sleep(&futex) || !futex.arguments[3] ||
        !aim(&call, followed_id(task)))
        return 0;
    bpf_loop(ES_MAX_INTERPRETERS, remote_awaited_step, &call, 0);
    if (!call.gil)
        return 0;
    struct es_gil_state state = read_gil(&call, true, call.gil);
    __u64 now = bpf_ktime_get_ns();
    struct es_gil_thread *thread =
        add_thread(&call, (struct es_gil_thread){.gil = call.gil, .began_ns = now});
    /* A thread that has run meanwhile may be past the hook that would end this wait. */
    if (!thread || BPF_CORE_READ(task, __state) == 0 || cpu_used(task) != ran_ns)
        return 0;
    thread->phase = ES_WAIT_ASLEEP;
    note_sleeper(&call, call.gil, &state, now);
    return 0;
}

/* For the loader, which knows a holder only by its thread pointer. */
SEC("iter/task")
int list_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    struct es_thread_record record = {{.key = visible_tid(task)}, thread_pointer(task)};
    BPF_CORE_READ_STR_INTO(&record.name, task, comm);
    bpf_seq_write(context->meta->seq, &record, sizeof record);
    return 0;
}
