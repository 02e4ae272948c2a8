/* The loops that drive walk_pypy.h in the sampler. Names are sent from here, and not read by the
 * loader later, because both the code and its process may be gone by then. */
#pragma once

#include "bpf/stacks.bpf.h"
#include "bpf/walk_pypy.h"

struct es_pypy_layout pypy_layouts[ES_MAX_LAYOUTS];
__u32 pypy_hints[ES_PYPY_HINTS];

MAP(PERCPU_ARRAY, __u32, struct es_pypy_walk, 1) pypy_walks SEC(".maps");

struct pypy_job {
    const struct es_pypy_layout *layout;
    struct scratch *scratch;
    struct es_pypy_walk *pypy;
};

static __always_inline bool begin_pypy_job(struct pypy_job *job, __u32 cpu)
{
    job->scratch = bpf_map_lookup_elem(&scratches, &cpu);
    job->pypy = bpf_map_lookup_elem(&pypy_walks, &(__u32){0});
    if (!job->scratch || !job->pypy)
        return false;
    job->layout = &pypy_layouts[job->scratch->stack.record.layout % ES_MAX_LAYOUTS];
    return true;
}

static long pypy_search_step(__u32 index, struct pypy_job *job)
{
    return !es_pypy_search(job->layout, &job->scratch->walk, job->pypy, pypy_hints);
}

/* This and the next two are global, so that the verifier goes through each only once. */
__noinline int find_pypy_code(__u32 cpu, __u64 id)
{
    struct pypy_job job;
    if (!begin_pypy_job(&job, cpu))
        return 0;
    es_pypy_seek(job.layout, &job.scratch->walk, job.pypy, pypy_hints, id);
    bpf_loop(ES_PYPY_MAX_STEPS, pypy_search_step, &job, 0);
    return 0;
}

/* If the code is not found, the record is incomplete, and the loader searches for itself. */
__noinline int announce_pypy_code(__u32 cpu, __u64 key)
{
    struct pypy_job job;
    if (!begin_pypy_job(&job, cpu))
        return 0;
    struct es_walk *walk = &job.scratch->walk;
    struct es_code_record *code = &job.scratch->code;
    find_pypy_code(cpu, es_pypy_key(walk->salt, key));
    code->record = job.scratch->stack.record;
    code->record.kind = ES_RECORD_CODE;
    code->record.key = key;
    code->address = walk->runtime;
    code->first_line = walk->code ? ES_INT(walk->code_copy, job.layout->code_first_line) : 0;
    code->incomplete = 0;
    __builtin_memset(code->parts, 0, sizeof code->parts);
    __u64 name = walk->code ? ES_WORD(walk->code_copy, ES_PYPY_CODE_NAME) : 0;
    __u64 file = walk->code ? ES_WORD(walk->code_copy, job.layout->code_file) : 0;
    __u64 used =
        add_part(code, ES_CODE_NAME, es_pypy_text(job.layout, walk, name), 0, ES_CODE_TEXT_BYTES);
    used = add_part(code, ES_CODE_FILE, es_pypy_text(job.layout, walk, file), used,
                    ES_CODE_TEXT_BYTES);
    used = at_most(used, sizeof code->data);
    if (send(code, offsetof(struct es_code_record, data) + used, code->incomplete))
        bpf_map_update_elem(&known_codes, &code->record.key, &(__u8){0}, BPF_ANY);
    else
        job.scratch->no_room = true;
    return 0;
}

static long pypy_frame_step(__u32 index, struct pypy_job *job)
{
    return !es_pypy_step(job->layout, &job->scratch->walk, job->pypy, job->scratch->stack.frames);
}

static long pypy_name_step(__u32 index, struct pypy_job *job)
{
    const __u64 *key = &job->scratch->stack.frames[es_below(index, ES_MAX_DEPTH)].code;
    if (!bpf_map_lookup_elem(&known_codes, key))
        announce_pypy_code(bpf_get_smp_processor_id(), *key);
    return 0;
}

__noinline int walk_pypy(__u32 cpu)
{
    struct pypy_job job;
    if (!begin_pypy_job(&job, cpu))
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct es_walk *walk = &job.scratch->walk;
    __u64 *registers = job.pypy->inlined; /* it is free until the walk begins */
    read_registers(task, registers);
    walk->stack_pointer = registers[ES_REGISTER_SP];
    walk->instruction_pointer = registers[ES_REGISTER_IP];
    bool found = es_pypy_begin(job.layout, walk, job.pypy);
    if (is_between_programs(task))
        walk->outcome = ES_WALK_COMPLETE;
    else if (found)
        bpf_loop(ES_PYPY_MAX_STEPS, pypy_frame_step, &job, 0);
    if (es_walk_loss(walk->outcome) == ES_LOSS_COUNT)
        bpf_loop(walk->depth, pypy_name_step, &job, 0);
    return 0;
}
