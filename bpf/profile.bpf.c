/* The sampler. On a timer, and when a thread leaves the CPU, it walks that thread's Python stack.
 *
 * Both happen on the thread itself with interrupts off, so the stack stands still and one scratch
 * area for each CPU is enough. The timer gives samples of CPU time. The time from leaving the CPU
 * to getting it back is a wait. profile.h says how both reach the loader. */
#include "bpf/loss.bpf.h"
#include "bpf/profile_builtins.bpf.h"
#include "bpf/profile_machine.bpf.h"
#include "bpf/profile_pypy.bpf.h"
#include "bpf/stacks.bpf.h"
#include "bpf/walk_shadow.h"

const volatile bool want_native, want_kernel;

__u32 side;       /* which map of counts is being filled; the loader flips it */
__u64 writers[2]; /* how many runs of these programs are using each */
/* Each CPU has two timers, which take turns so that sampling does not fall into step with periodic
 * work. This is the cookie of those whose turn it is. */
__u32 timer_set;

/* The loader sets the sizes that are 1 here. */
/* By process id: the samples taken before the loader had said how to walk its stacks. */
MAP(LRU_HASH, __u64, __u64, 4096) early_samples SEC(".maps");
MAP(HASH, __u64, struct es_sample_counts, 1) even_counts SEC(".maps");
MAP(HASH, __u64, struct es_sample_counts, 1) odd_counts SEC(".maps");
MAP(HASH, __u32, struct es_wait, 1) waiting SEC(".maps"); /* by the kernel's thread id */
MAP(ARRAY, __u32, struct es_machine_record, 1) machines SEC(".maps");

static long shadow_step(__u32 index, struct job *job)
{
    return !es_shadow_frame(&job->scratch->walk, job->scratch->stack.frames);
}

/* Global, so that the verifier goes through it only once. */
__noinline int walk_shadow(__u32 cpu, __u64 token)
{
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    if (!scratch)
        return 0;
    bool found = es_shadow_begin(&scratch->walk, token);
    if (is_between_programs((struct task_struct *)bpf_get_current_task()))
        scratch->walk.outcome = ES_WALK_COMPLETE;
    else if (found)
        bpf_loop(ES_MAX_FRAME_STEPS, shadow_step, &(struct job){NULL, scratch}, 0);
    return 0;
}

/* Fills the stack record, except for its key. Returns false, with the loss counted, if it fails. */
static __always_inline bool walk_stack(struct task_struct *task, __u64 process,
                                       const struct es_target *target, struct scratch *scratch)
{
    struct es_walk *walk = &scratch->walk;
    struct es_stack_record *stack = &scratch->stack;
    stack->record = (struct es_record){ES_RECORD_STACK, target->walker, target->layout, process};
    walk->runtime = target->runtime;
    walk->thread_pointer = thread_pointer(task);
    walk->salt = process;
    scratch->no_room = scratch->urgent = stack->builtin_count = 0;
    switch (target->walker) {
    case ES_WALKER_CPYTHON:
        walk_cpython(task, &(struct job){&layouts[target->layout % ES_MAX_LAYOUTS], scratch});
        if (!want_native) /* the frames of C then say more */
            add_builtins(walk);
        break;
    case ES_WALKER_PYPY:
        walk_pypy(bpf_get_smp_processor_id());
        break;
    case ES_WALKER_SHADOW:
        walk_shadow(bpf_get_smp_processor_id(), target->token);
        break;
    default:
        walk->outcome = ES_WALK_NO_THREAD;
    }

    __u64 loss = scratch->no_room ? ES_LOSS_BUFFER_FULL : es_walk_loss(walk->outcome);
    if (loss < ES_LOSS_COUNT)
        lose(at_most(loss, ES_LOSS_COUNT - 1), 1);
    return loss == ES_LOSS_COUNT;
}

/* Claims the map of counts that is being filled, and returns its side. The loader will not drain it
 * until leave(). */
static __always_inline __u32 enter(void)
{
    /* Both sides are claimed first, so that the loader cannot flip them between the reading of
     * `side` and the claim. */
    add_in_order(&writers[0], 1);
    add_in_order(&writers[1], 1);
    __u32 mine = *(volatile __u32 *)&side & 1;
    add_in_order(mine ? &writers[0] : &writers[1], -1);
    return mine;
}

static __always_inline void leave(__u32 mine)
{
    add_in_order(mine ? &writers[1] : &writers[0], -1);
}

/* Sends the loader the stack that a new key stands for. Returns false if the ring buffer is
 * full. */
static __always_inline bool describe(struct task_struct *task, struct scratch *scratch,
                                     struct es_machine_record *machine)
{
    struct es_stack_record *stack = &scratch->stack;
    if (machine) {
        machine->record = stack->record;
        machine->record.kind = ES_RECORD_MACHINE;
        machine->stack_size = 0;
        if (want_native)
            copy_stack(task, machine, ES_STACK_PAGES);
        else if (stack->jit == ES_JIT_MAYBE)
            copy_stack(task, machine, ES_JIT_STACK_PAGES);
        __u64 size = at_most(machine->stack_size, sizeof machine->stack);
        if (!send(machine, offsetof(struct es_machine_record, stack) + size, false))
            return false;
    }
    es_describe_walk(stack, &scratch->walk);
    bpf_get_current_comm(stack->thread, sizeof stack->thread);
    __u64 size = at_most(stack->depth, ES_MAX_DEPTH) * sizeof *stack->frames;
    return send(stack, offsetof(struct es_stack_record, frames) + size, scratch->urgent);
}

/* Adds to the counts of `key`. If the key is new and there is a `scratch`, its stack is sent to the
 * loader. No atomics are needed, because only the thread that a key belongs to ever writes its
 * counts. */
static __always_inline bool count_under(__u64 key, struct es_sample_counts amount,
                                        struct task_struct *task, struct scratch *scratch,
                                        struct es_machine_record *machine)
{
    bool counted = false;
    __u32 mine = enter();
    void *counts = mine ? (void *)&odd_counts : (void *)&even_counts;
    struct es_sample_counts *known = bpf_map_lookup_elem(counts, &key);
    if (known) {
        known->samples += amount.samples;
        known->waits += amount.waits;
        known->off_cpu_ns += amount.off_cpu_ns;
        counted = true;
    } else if (bpf_map_update_elem(counts, &key, &amount, BPF_NOEXIST)) {
        lose(ES_LOSS_TABLE_FULL, 1);
    } else if (scratch && !describe(task, scratch, machine)) {
        bpf_map_delete_elem(counts, &key);
        lose(ES_LOSS_BUFFER_FULL, 1);
    } else {
        counted = true;
    }
    leave(mine);
    return counted;
}

/* Reads the registers and the kernel's stack. Returns `key`, extended by them. */
static __always_inline __u64 read_machine(void *context, struct task_struct *task,
                                          struct es_machine_record *machine, __u64 key,
                                          bool unwinds)
{
    machine->kernel_depth = 0;
    if (unwinds) {
        read_registers(task, machine->registers);
        key = es_mix(key, machine->registers[ES_REGISTER_IP]);
        key = es_mix(key, machine->registers[ES_REGISTER_SP]);
    }
    if (want_kernel) {
        long size = bpf_get_stack(context, machine->kernel, sizeof machine->kernel, 0);
        machine->kernel_depth = size > 0 ? (__u64)size / sizeof *machine->kernel : 0;
        for (int i = 0; i < ES_MAX_KERNEL_DEPTH; i++) /* the helper clears the rest */
            key = es_mix(key, machine->kernel[i]);
    }
    return key;
}

static __always_inline void count_early(__u64 process)
{
    __u64 *count = bpf_map_lookup_elem(&early_samples, &process);
    if (count)
        __sync_fetch_and_add(count, 1);
    else
        bpf_map_update_elem(&early_samples, &process, &(__u64){1}, BPF_NOEXIST);
}

/* Counts a sample or a wait of the current thread. Returns its key, or 0 if it was not counted. */
static __always_inline __u64 observe(void *context, bool on_cpu, bool preempted)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 process = followed_id(task);
    if (!process)
        return 0;
    const struct es_target *target = bpf_map_lookup_elem(&targets, &process);
    if (!target && on_cpu)
        count_early(process);
    __u32 cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    if (!target || !scratch || !walk_stack(task, process, target, scratch))
        return 0;

    struct es_stack_record *stack = &scratch->stack;
    stack->context = (struct es_context){.tid = visible_tid(task)};
    if (!stack->context.tid) /* it has ended, and is being cleared away */
        return 0;
    stack->preempted = preempted;
    /* The JIT's code stores its position before any call that can block, so the position of a
     * thread that has blocked is up to date. */
    stack->jit = (on_cpu || preempted) && scratch->walk.depth ? scratch->walk.jit : ES_JIT_NO;
    bool unwinds = want_native || stack->jit == ES_JIT_MAYBE;
    scratch->urgent |= unwinds; /* the loader must list its libraries while they are there */
    __u64 details = (__u64)stack->context.tid << 32 | stack->jit << 24 | scratch->walk.opcode << 8 |
                    scratch->walk.outcome << 1 | preempted;
    __u64 key = es_mix(scratch->walk.hash ^ stack->context.task, details);
    struct es_machine_record *machine = NULL;
    if (unwinds || want_kernel) {
        if (!(machine = bpf_map_lookup_elem(&machines, &cpu)))
            return 0;
        key = read_machine(context, task, machine, key, unwinds);
    }
    /* Only unwinding can tell C stacks apart, so each sample gets a key of its own and goes to the
     * loader. Waits can be far more frequent, so those at the same instruction and stack pointer
     * share the first one's C stack. */
    if (want_native && on_cpu)
        key = es_mix(key, bpf_ktime_get_ns());
    stack->record.key = key |= 1;
    struct es_sample_counts amount = {.samples = on_cpu, .waits = !on_cpu};
    return count_under(key, amount, task, scratch, machine) ? key : 0;
}

SEC("perf_event")
int on_tick(void *context)
{
    if (bpf_get_attach_cookie(context) == timer_set)
        observe(context, true, false);
    return 0;
}

/* Ends the task's wait, if it has one. That is normally as it gets the CPU. But a kernel can keep a
 * switch from BPF, and the wait then ends as the task next leaves, less what it has run since. */
static __always_inline void end_wait(struct task_struct *task, __u64 now)
{
    __u32 tid = BPF_CORE_READ(task, pid);
    struct es_wait *found = bpf_map_lookup_elem(&waiting, &tid);
    if (!found)
        return;
    struct es_wait ended = *found;
    bpf_map_delete_elem(&waiting, &tid);
    __u64 until = now - (cpu_used(task) - ended.ran_ns);
    __u64 waited = until > ended.since_ns ? until - ended.since_ns : 0;
    count_under(ended.key, (struct es_sample_counts){.off_cpu_ns = waited}, NULL, NULL, NULL);
}

SEC("raw_tp/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *previous, struct task_struct *next)
{
    __u64 now = bpf_ktime_get_ns();
    end_wait(next, now);
    end_wait(previous, now);
    if (!BPF_CORE_READ(previous, mm)) /* a kernel thread, or one that will not come back */
        return 0;
    bool preempted = preempt | (BPF_CORE_READ(previous, __state) == 0);
    __u64 key = observe(ctx, false, preempted);
    if (!key)
        return 0;
    struct es_wait begun = {key, now, cpu_used(previous)};
    __u32 tid = BPF_CORE_READ(previous, pid);
    if (bpf_map_update_elem(&waiting, &tid, &begun, BPF_ANY))
        lose(ES_LOSS_WAIT_UNTIMED, 1);
    return 0;
}

/* It is too large for the stack, and only one thread of the loader iterates. */
struct es_sleeper sleeper;

/* Threads that blocked before tracing began cause no event, so the loader asks for them. */
SEC("iter/task")
int list_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || !task->mm || task->__state == 0)
        return 0;
    sleeper.thread_pointer = thread_pointer(task);
    sleeper.tid = visible_tid(task);
    sleeper.kernel_tid = task->pid;
    sleeper.ran_ns = task->se.sum_exec_runtime;
    BPF_CORE_READ_STR_INTO(&sleeper.thread, task, comm);
    read_registers(task, sleeper.registers);
    sleeper.stack_top = stack_top(task, sleeper.registers[ES_REGISTER_SP]);
    long size =
        want_kernel ? bpf_get_task_stack(task, sleeper.kernel, sizeof sleeper.kernel, 0) : 0;
    sleeper.kernel_depth = size > 0 ? (__u64)size / sizeof *sleeper.kernel : 0;
    bpf_seq_write(context->meta->seq, &sleeper, sizeof sleeper);
    return 0;
}
