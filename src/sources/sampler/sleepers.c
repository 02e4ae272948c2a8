#include "sources/sampler/sleepers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/fd.h"
#include "session/bpf.h"
#include "target/process/clock.h"
#include "target/process/proc.h"

typedef struct {
    EsRecording *losses;
    gboolean native;
    EsStacks *stacks;
    EsSampled *process;
    const struct es_target *target;
    int waiting;
    EsWalker walker;
    struct es_stack_record stack;
    struct es_machine_record machine;
} Visit;

/* Copies page by page, so as to keep all that lies below the first page that cannot be read. */
static void copy_stack(const EsWalker *walker, struct es_machine_record *machine, guint64 top)
{
    guint64 wanted = MIN(top - machine->stack_address, sizeof machine->stack);
    while (machine->stack_size < wanted) {
        guint64 address = machine->stack_address + machine->stack_size;
        gsize size = MIN(ES_PAGE_BYTES - address % ES_PAGE_BYTES, wanted - machine->stack_size);
        if (!walker->read(walker->source, address, machine->stack + machine->stack_size, size))
            return;
        machine->stack_size += size;
    }
}

static void copy_machine(Visit *visit, const struct es_sleeper *sleeper)
{
    struct es_machine_record *machine = &visit->machine;
    machine->record = visit->stack.record;
    machine->record.kind = ES_RECORD_MACHINE;
    machine->kernel_depth = sleeper->kernel_depth;
    memcpy(machine->kernel, sleeper->kernel, sizeof machine->kernel);
    memcpy(machine->registers, sleeper->registers, sizeof machine->registers);
    machine->stack_address = sleeper->registers[ES_REGISTER_SP];
    machine->stack_size = 0;
    if (visit->native)
        copy_stack(&visit->walker, machine, sleeper->stack_top);
}

/* Starts timing the thread's wait, unless it has run since it was listed. In that case either BPF
 * has recorded a wait of its own already, or the thread is found running. */
static gboolean open_wait(const Visit *visit, const struct es_sleeper *sleeper)
{
    struct es_wait wait = {visit->stack.record.key, es_kernel_now_ns(), sleeper->ran_ns}, present;
    if (bpf_map_update_elem(visit->waiting, &sleeper->kernel_tid, &wait, BPF_NOEXIST) != 0) {
        es_recording_lose(visit->losses, ES_LOSS_WAIT_UNTIMED, errno != EEXIST);
        return FALSE;
    }
    char state = es_proc_thread_state(es_pid_of(visit->process->id), sleeper->tid);
    if ((state && state != 'R') ||
        bpf_map_lookup_elem(visit->waiting, &sleeper->kernel_tid, &present) != 0 ||
        present.key != wait.key)
        return TRUE;
    bpf_map_delete_elem(visit->waiting, &sleeper->kernel_tid);
    return FALSE;
}

static void add_sleeper(Visit *visit, const struct es_sleeper *sleeper)
{
    struct es_walk *walk = &visit->walker.walk;
    struct es_stack_record *stack = &visit->stack;
    walk->thread_pointer = sleeper->thread_pointer;
    walk->stack_pointer = sleeper->registers[ES_REGISTER_SP];
    walk->instruction_pointer = sleeper->registers[ES_REGISTER_IP];
    es_walkers[visit->target->walker].walk(&visit->walker, visit->target, visit->process,
                                           stack->frames);
    if (es_walk_loss(walk->outcome) != ES_LOSS_COUNT) {
        es_recording_lose(visit->losses, es_walk_loss(walk->outcome), 1);
        return;
    }
    if (!visit->native && visit->process->layout)
        es_walker_find_builtins(&visit->walker, stack, es_sampled_read_builtin, visit->process);
    /* BPF makes only odd keys, so an even one cannot collide with them. */
    stack->record.key = (walk->hash + sleeper->tid) << 1;
    stack->context.tid = sleeper->tid;
    es_describe_walk(stack, walk);
    memcpy(stack->thread, sleeper->thread, sizeof stack->thread);
    copy_machine(visit, sleeper);
    if (!open_wait(visit, sleeper))
        return;
    es_stacks_take_record(visit->stacks, &visit->machine,
                          offsetof(struct es_machine_record, stack) + visit->machine.stack_size);
    es_stacks_take_record(visit->stacks, stack, sizeof *stack);
    es_stacks_add_counts(visit->stacks, stack->record.key, &(struct es_sample_counts){.waits = 1});
}

static gboolean read_sleeper(int list, struct es_sleeper *sleeper)
{
    gsize have = 0;
    for (gssize got = 1; got > 0 && have < sizeof *sleeper; have += MAX(got, 0))
        got = read(list, (char *)sleeper + have, sizeof *sleeper - have);
    return have == sizeof *sleeper;
}

gboolean es_add_sleepers(EsRecording *losses, gboolean native, EsStacks *stacks, guint64 process_id,
                         const struct es_target *target, const struct bpf_program *iterator,
                         int waiting, GError **error)
{
    union bpf_iter_link_info which = {.task.pid = es_pid_of(process_id)};
    g_auto(EsFd) link = es_bpf_iterator(iterator, &which);
    g_auto(EsFd) list = link < 0 ? -1 : bpf_iter_create(link);
    if (list < 0)
        return es_bpf_fail(errno, "list the threads that are blocked", error);

    EsSampled *process = es_stacks_process(stacks, process_id, target->walker, target->layout);
    g_autofree Visit *visit = g_new(Visit, 1);
    *visit = (Visit){losses,
                     native,
                     stacks,
                     process,
                     target,
                     waiting,
                     .stack.record = {ES_RECORD_STACK, target->walker, target->layout, process_id}};
    if (!es_sampled_open(process, &visit->walker)) {
        for (struct es_sleeper sleeper; read_sleeper(list, &sleeper);)
            es_recording_lose(losses, ES_LOSS_THREAD_UNREADABLE, es_sampled_is_there(process));
        return TRUE;
    }
    visit->walker.walk.runtime = target->runtime;
    for (struct es_sleeper sleeper; read_sleeper(list, &sleeper);)
        add_sleeper(visit, &sleeper);
    close(visit->walker.source);
    return TRUE;
}
