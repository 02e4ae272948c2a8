/* Shared by the sampler and the loader.
 *
 * Samples and waits are added up in a map, under a hash of their process, thread and stack. What a
 * hash stands for goes through a ring buffer when its entry is made, after the code that it names.
 * There are two such maps, so that the loader can empty one while the other fills. */
#pragma once

#include "bpf/loss.h"
#include "bpf/walk.h"

enum {
    ES_MAX_LAYOUTS = 64,
    ES_SHADOW_LAYOUT = ES_MAX_LAYOUTS, /* the index for interpreters that keep shadow stacks */
    ES_MAX_KNOWN_CODES = 32768,
    ES_MAX_WAITING = 65536,
    ES_CODE_TEXT_BYTES = 2048, /* of a name or a file; the loader fetches longer ones */
    ES_CODE_LINES_BYTES = 16384,
    ES_FUNCTION_TEXT_BYTES = 512,
    ES_MAX_KERNEL_DEPTH = 127,
    ES_STACK_PAGES = 32,
    ES_JIT_STACK_PAGES = 3, /* enough to find the JIT's code below the helpers that it calls */
};

/* An interpreter in a process. */
struct es_target {
    __u64 runtime;
    __u64 layout; /* an index */
    __u64 token;  /* of our slot, if it keeps shadow stacks */
};

struct es_tally {
    __u64 samples;
    __u64 waits;
    __u64 off_cpu_ns;
};

/* A thread that is off the CPU now. */
struct es_wait {
    __u64 key;
    __u64 since_ns;
};

enum es_record_kind {
    ES_RECORD_CODE,
    ES_RECORD_MACHINE,
    ES_RECORD_STACK,
};

struct es_record {
    __u32 kind;
    __u32 layout;
    __u64 process;
    __u64 key; /* of the stack, or the id of the code */
};

enum es_code_part {
    ES_CODE_NAME,
    ES_CODE_FILE,
    ES_CODE_LINES,
    ES_CODE_FUNCTION, /* the first of ES_FUNCTION_TEXTS; only code with no real file has them */
    ES_CODE_PARTS = ES_CODE_FUNCTION + ES_FUNCTION_TEXTS,
};

struct es_code_record {
    struct es_record record;
    __u64 address;
    __u64 header; /* es_walk_code_header() */
    __u32 first_line;
    __u32 incomplete;
    struct es_span parts[ES_CODE_PARTS]; /* as much as `data` holds of each, one after another */
    __u8 data[2 * ES_CODE_TEXT_BYTES + ES_CODE_LINES_BYTES +
              ES_FUNCTION_TEXTS * ES_FUNCTION_TEXT_BYTES];
};

/* For native and kernel frames. It comes just before the stack record with the same key. */
struct es_machine_record {
    struct es_record record;
    __u32 kernel_depth;
    __u32 stack_size;
    __u64 stack_address;
    __u64 first_stack_pointer; /* that the process started with */
    __u64 registers[ES_REGISTERS];
    __u64 kernel[ES_MAX_KERNEL_DEPTH];
    __u8 stack[ES_STACK_PAGES * ES_PAGE_BYTES];
};

struct es_stack_record {
    struct es_record record;
    __u64 runtime, thread_pointer, root_frame;
    __u64 opcode_id, thread_id; /* of a shadow stack */
    __u32 tid;
    __u32 depth;
    __u32 opcode;
    __u8 cut, unseen, preempted;
    __u8 jit;        /* enum es_jit */
    char thread[16]; /* the kernel's name for it */
    struct es_walked_frame frames[ES_MAX_DEPTH];
};

static inline __attribute__((always_inline, unused)) void
es_describe_walk(struct es_stack_record *stack, const struct es_walk *walk)
{
    stack->root_frame = walk->root_frame;
    stack->runtime = walk->runtime;
    stack->thread_pointer = walk->thread_pointer;
    stack->opcode_id = walk->opcode_id;
    stack->thread_id = walk->shadow.thread;
    stack->depth = walk->depth;
    stack->opcode = walk->opcode;
    stack->cut = walk->outcome == ES_WALK_CUT;
    stack->unseen = walk->outcome == ES_WALK_UNSEEN;
}

/* What the task iterator says of a thread that is blocked. */
struct es_sleeper {
    __u64 thread_pointer;
    __u32 tid;
    __u32 kernel_tid;
    char thread[16];
    __u64 stack_top;
    __u64 registers[ES_REGISTERS];
    __u64 kernel_depth;
    __u64 kernel[ES_MAX_KERNEL_DEPTH];
};

/* Why a walk that ended so is dropped, or ES_LOSS_COUNT if it is kept. */
static inline __attribute__((always_inline, unused)) EsLoss es_walk_loss(__u32 outcome)
{
    return outcome == ES_WALK_NO_THREAD   ? ES_LOSS_THREAD_UNREADABLE
           : outcome == ES_WALK_BAD_FRAME ? ES_LOSS_FRAME_UNREADABLE
           : outcome == ES_WALK_BAD_CODE  ? ES_LOSS_CODE_UNREADABLE
           : outcome == ES_WALK_TORN      ? ES_LOSS_STACK_TORN
                                          : ES_LOSS_COUNT;
}
