/* For programs that walk the Python stack of the current thread. It has the map of processes that
 * can be walked, the loops that drive walk_cpython.h, and the ring buffer that takes names and
 * results to the loader. Each program that includes this has maps of its own. */
#pragma once

#include "bpf/followed.bpf.h"
#include "bpf/maps.bpf.h"
#include "bpf/profile.h"
#include "bpf/walk_cpython.h"

struct es_layout layouts[ES_MAX_LAYOUTS];
__u64 forgettings; /* the loader adds to this after it has deleted from known_codes */

enum {
    RECENT_IDS = 1024,
};

/* The working space of one walk, which is far too large for the BPF stack. */
struct scratch {
    struct es_walk walk;
    struct es_stack_record stack;
    struct es_code_record code;
    struct es_builtin_record builtin;
    __u32 urgent; /* wake the loader now, since it must read the process before that changes */
    /* Some code's names did not fit in the ring buffer. */
    __u32 no_room;
    /* Some of known_codes, each plus `forgettings`. That map is rarely in the CPU's caches. */
    __u64 recent_ids[RECENT_IDS];
};

/* What is remembered of a thread between walks. */
struct thread_memo {
    __u64 process;
    /* The address of its PyThreadState, which spares a search of all threads. */
    __u64 state;
    /* Whether the loader has been woken to read its name. */
    __u64 introduced;
};

MAP(LRU_HASH, __u64, struct es_target, ES_MAX_FOLLOWED) targets SEC(".maps");
MAP(LRU_HASH, __u64, __u8, ES_MAX_KNOWN_CODES) known_codes SEC(".maps");
MAP(ARRAY, __u32, struct scratch, 1) scratches SEC(".maps"); /* the loader makes one for each CPU */

/* This is keyed by the kernel's thread id. Task storage would be simpler, but on Linux 6.1 creating
 * that calls the kernel's allocator, which is not safe under the scheduler's lock. */
MAP(LRU_HASH, __u32, struct thread_memo, 8192) memos SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

/* The context that bpf_loop() passes to each step. */
struct job {
    const struct es_layout *layout;
    struct scratch *scratch;
};

/* Waking the loader costs more than a sample does, so most records wait for its next round. */
static __always_inline bool send(void *record, __u64 size, bool urgent)
{
    urgent |= bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
              bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 4;
    return !bpf_ringbuf_output(&records, record, size,
                               urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    /* This is in assembly so that the verifier sees the bound. The compiler might test one copy of
     * the value and use another. */
    asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "i"(limit));
    return value;
}

/* Whether the loader has been sent the names for this id. */
static __always_inline bool is_announced(struct scratch *scratch, __u64 id)
{
    __u64 *recent = &scratch->recent_ids[es_below(id, RECENT_IDS)];
    __u64 mark = id + *(volatile __u64 *)&forgettings;
    if (*recent != mark && bpf_map_lookup_elem(&known_codes, &id))
        *recent = mark;
    return *recent == mark;
}

static __always_inline __u64 add_part(struct es_code_record *code, enum es_code_part part,
                                      struct es_span span, __u64 used, __u64 limit)
{
    __u64 size = at_most(span.size, limit);
    if (bpf_probe_read_user(code->data + used, size, (void *)span.address))
        size = span.width = 0;
    code->incomplete |= !span.width || size != span.size;
    code->parts[part] = (struct es_span){span.address, size, span.width};
    return used + size;
}

/* Adds one text of a generated method, and returns how much of the record's data is then used. It
 * is global so that the verifier goes through it only once. */
__noinline int add_function_text(__u32 cpu, __u64 which, __u64 used)
{
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    if (!scratch)
        return 0;
    const struct es_layout *layout = &layouts[scratch->stack.record.layout % ES_MAX_LAYOUTS];
    struct es_code_record *code = &scratch->code;
    struct es_span span = es_walk_function_text(layout, &scratch->walk, which);
    /* Restored below, as the loader could not fetch the rest of these texts later. */
    __u32 incomplete = code->incomplete;
    used =
        add_part(code, ES_CODE_FUNCTION + at_most(which, ES_FUNCTION_TEXTS - 1), span,
                 at_most(used, sizeof code->data - ES_FUNCTION_TEXT_BYTES), ES_FUNCTION_TEXT_BYTES);
    code->incomplete = incomplete;
    return (int)used;
}

/* Sends the names of the code that the walk is at, so that they outlive it and its process.
 * It is global so that the verifier goes through it only once. */
__noinline int announce_code(__u32 cpu)
{
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    if (!scratch)
        return 0;
    const struct es_layout *layout = &layouts[scratch->stack.record.layout % ES_MAX_LAYOUTS];
    struct es_walk *walk = &scratch->walk;
    struct es_code_record *code = &scratch->code;
    code->record = scratch->stack.record;
    code->record.kind = ES_RECORD_CODE;
    code->record.key = walk->code_id;
    code->address = walk->code;
    code->header = es_walk_code_header(layout, walk);
    code->first_line = ES_INT(walk->code_copy, layout->code_first_line);
    code->incomplete = 0;
    struct es_span span = es_walk_text(layout, walk, ES_WORD(walk->code_copy, layout->code_name));
    __u64 used = add_part(code, ES_CODE_NAME, span, 0, ES_CODE_TEXT_BYTES);
    span = es_walk_text(layout, walk, ES_WORD(walk->code_copy, layout->code_file));
    const volatile __u8 *file = code->data + used;
    used = add_part(code, ES_CODE_FILE, span, used, ES_CODE_TEXT_BYTES);
    span = es_walk_bytes(layout, walk, ES_WORD(walk->code_copy, layout->code_lines));
    used = add_part(code, ES_CODE_LINES, span, used, ES_CODE_LINES_BYTES);
    __builtin_memset(&code->parts[ES_CODE_FUNCTION], 0, ES_FUNCTION_TEXTS * sizeof *code->parts);
    if (layout->function_name && *file == '<')
        for (int which = 0; which < ES_FUNCTION_TEXTS; which++)
            used = add_function_text(cpu, which, used);
    used = at_most(used, sizeof code->data);
    if (send(code, offsetof(struct es_code_record, data) + used, code->incomplete))
        bpf_map_update_elem(&known_codes, &walk->code_id, &(__u8){0}, BPF_ANY);
    else
        scratch->no_room = true;
    return 0;
}

static long thread_step(__u32 index, struct job *job)
{
    return !es_walk_find_thread(job->layout, &job->scratch->walk);
}

static long frame_step(__u32 index, struct job *job)
{
    struct scratch *scratch = job->scratch;
    struct es_walk *walk = &scratch->walk;
    if (!es_walk_frame(job->layout, walk, scratch->stack.frames))
        return 1;
    if (walk->code && !scratch->no_room && !is_announced(scratch, walk->code_id))
        announce_code(bpf_get_smp_processor_id());
    return 0;
}

/* Whether the task is in an exit or an exec, when its memory is not the interpreter's. */
static __always_inline bool is_between_programs(struct task_struct *task)
{
    return !BPF_CORE_READ(task, mm) || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* A program's first thread sets its own pointer, and may then run for a second or more before the
 * kernel learns it. But while that thread is alone, or has no pointer, it can be known without one.
 * Other threads and forks are given theirs by the kernel. */
static __always_inline bool is_founder(struct task_struct *task)
{
    const unsigned int has_not_execed = 0x40; /* PF_FORKNOEXEC */
    return !(BPF_CORE_READ(task, flags) & has_not_execed) &&
           (BPF_CORE_READ(task, signal, live.counter) == 1 || !thread_pointer(task));
}

static __always_inline void walk_cpython(struct task_struct *task, struct job *job)
{
    struct es_walk *walk = &job->scratch->walk;
    __u32 tid = (__u32)bpf_get_current_pid_tgid();
    struct thread_memo *memo = bpf_map_lookup_elem(&memos, &tid);
    if (!memo && !bpf_map_update_elem(&memos, &tid, &(struct thread_memo){0}, BPF_NOEXIST))
        memo = bpf_map_lookup_elem(&memos, &tid);
    if (memo && memo->process != walk->salt)
        *memo = (struct thread_memo){walk->salt};
    if (ES_POINTER_LAGS)
        walk->is_founder = is_founder(task);
    bool found = es_walk_resume(job->layout, walk, memo ? memo->state : 0);
    if (is_between_programs(task)) {
        walk->outcome = ES_WALK_COMPLETE;
        return;
    }
    if (!found)
        bpf_loop(ES_MAX_THREAD_STEPS, thread_step, job, 0);
    if (walk->outcome != ES_WALK_CUT)
        return;
    bpf_loop(ES_MAX_FRAME_STEPS, frame_step, job, 0);
    __u64 executor;
    if (job->layout->thread_executor &&
        es_walk_word(walk, &executor, walk->thread + job->layout->thread_executor) && executor)
        walk->jit = ES_JIT_YES;
    if (memo) {
        memo->state = walk->thread;
        job->scratch->urgent |= walk->depth && !memo->introduced; /* for the thread's name */
        memo->introduced |= walk->depth;
    }
}

/* Walks the stack for one event. `stack` stays as it is if that fails. Returns the size of the
 * frames that it has put in `frames`. */
static __always_inline __u64 walk_for_event(struct task_struct *task,
                                            const struct es_target *target, struct scratch *scratch,
                                            struct es_record *record, struct es_event_stack *stack,
                                            struct es_walked_frame *frames)
{
    record->walker = target->walker;
    record->layout = target->layout;
    scratch->stack.record = *record;
    scratch->walk.runtime = target->runtime;
    scratch->walk.thread_pointer = thread_pointer(task);
    scratch->walk.salt = record->process;
    scratch->no_room = 0;
    walk_cpython(task, &(struct job){&layouts[target->layout % ES_MAX_LAYOUTS], scratch});
    if (!scratch->no_room && es_walk_loss(scratch->walk.outcome) == ES_LOSS_COUNT) {
        stack->outcome = scratch->walk.outcome == ES_WALK_CUT ? ES_FRAMES_CUT : ES_FRAMES_WALKED;
        stack->depth = scratch->walk.depth;
    }
    __u64 size = at_most(stack->depth, ES_MAX_DEPTH) * sizeof *frames;
    bpf_probe_read_kernel(frames, size, scratch->stack.frames);
    return size;
}

/* A forked child is walked as its parent is. This runs after the fork hook of follow.bpf.c, which
 * was attached first, so the child has its id already. */
SEC("raw_tp/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    __u64 parent_id = followed_id(parent), child_id = followed_id(child);
    const struct es_target *target = bpf_map_lookup_elem(&targets, &parent_id);
    if (target && child_id && child_id != parent_id)
        bpf_map_update_elem(&targets, &child_id, target, BPF_ANY);
    return 0;
}
