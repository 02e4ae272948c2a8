/* Shared by the sampler and the loader.
 *
 * Samples and waits are added up in a map. The key is a hash of their process, context and stack.
 * When a key is new, the stack that it stands for goes through a ring buffer, after the names of
 * any code that the loader has not seen. There are two maps, so that the loader can drain one while
 * the other fills. */
#pragma once

#include "bpf/builtins.h"
#include "losses.h"

enum {
    ES_MAX_LAYOUTS = 64,
    ES_MAX_KNOWN_CODES = 32768,
    ES_MAX_KNOWN_SITES = 8192,
    ES_MAX_WAITING = 65536,
    ES_CODE_TEXT_BYTES = 2048, /* of a name or a file; the loader fetches longer ones */
    ES_CODE_LINES_BYTES = 16384,
    ES_FUNCTION_TEXT_BYTES = 512,
    ES_MAX_KERNEL_DEPTH = 127,
    ES_STACK_PAGES = 32,
    ES_JIT_STACK_PAGES = 3, /* enough to find the JIT's code below the helpers that it calls */
};

/* The ways to read a thread's stack. A new one needs a case in walk_stack() of profile.bpf.c. */
enum es_walker_kind {
    ES_WALKER_CPYTHON, /* follows CPython's own frames: walk_cpython.h */
    ES_WALKER_PYPY,    /* reads what PyPy keeps for vmprof: walk_pypy.h */
    ES_WALKER_SHADOW,  /* reads the shadow stack that the probe runtime keeps: walk_shadow.h */
    ES_WALKER_KINDS,
};

/* How to walk the stacks of one process. The loader writes this. */
struct es_target {
    __u64 runtime; /* the address of _PyRuntime or of the control block; for PyPy, its bias */
    __u32 walker;  /* enum es_walker_kind */
    __u32 layout;  /* an index into the program's `layouts` or `pypy_layouts` */
    __u64 token;   /* for shadow stacks: that of this tracer's slot */
};

/* What a stack belongs to: a thread, or a task or greenlet that runs on one. */
struct es_context {
    __u64 task; /* 0 for the thread itself, which is all that the walkers report */
    __u32 tid;  /* in the tracer's PID namespace */
    __u32 reserved;
};

/* What has been counted under one key. */
struct es_sample_counts {
    __u64 samples;
    __u64 waits;
    __u64 off_cpu_ns;
};

/* A thread that is off the CPU now. */
struct es_wait {
    __u64 key;
    __u64 since_ns;
    __u64 ran_ns; /* its CPU time until then */
};

enum es_record_kind {
    ES_RECORD_CODE,
    ES_RECORD_BUILTIN,
    ES_RECORD_MACHINE,
    ES_RECORD_STACK,
};

/* How each item of the ring buffer begins. */
struct es_record {
    __u32 kind;
    __u16 walker; /* this and the next are those of the process's struct es_target */
    __u16 layout;
    __u64 process;
    __u64 key; /* of the stack, or the id of the code */
};

enum es_code_part {
    ES_CODE_NAME,
    ES_CODE_FILE,
    ES_CODE_LINES,
    /* The first of ES_FUNCTION_TEXTS parts, which only code with no real file has. */
    ES_CODE_FUNCTION,
    ES_CODE_PARTS = ES_CODE_FUNCTION + ES_FUNCTION_TEXTS,
};

/* The name, file and table of lines of a code object, copied while it is alive. */
struct es_code_record {
    struct es_record record;
    __u64 address; /* for PyPy, the `runtime` of its target */
    __u64 header;  /* es_walk_code_header() */
    __u32 first_line;
    __u32 incomplete;
    /* `data` holds these one after another; each size is how much of the part it holds. */
    struct es_span parts[ES_CODE_PARTS];
    __u8 data[2 * ES_CODE_TEXT_BYTES + ES_CODE_LINES_BYTES +
              ES_FUNCTION_TEXTS * ES_FUNCTION_TEXT_BYTES];
};

/* A built-in function that the loader has not seen. The key is its id. */
struct es_builtin_record {
    struct es_record record;
    struct es_builtin found;
};

/* A thread's registers, C stack and kernel stack, for native and kernel frames. It comes just
 * before the stack record with the same key. */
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
    struct es_context context;
    __u64 runtime, thread_pointer, root_frame;
    __u64 opcode_id, thread_id; /* only from a shadow stack */
    __u32 depth;
    __u32 opcode;
    __u8 cut, unseen, preempted;
    __u8 jit;        /* enum es_jit */
    char thread[16]; /* the kernel's name for it */
    __u32 builtin_count;
    struct es_walked_builtin builtins[ES_MAX_BUILTINS]; /* innermost first */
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

enum es_frames_outcome {
    ES_FRAMES_WALKED,
    ES_FRAMES_CUT,
    ES_FRAMES_EARLY, /* the loader had not yet said how to walk this process */
    ES_FRAMES_UNWALKED,
};

/* Ends the record of an event that is sent with its stack. The frames follow it. */
struct es_event_stack {
    __u16 outcome; /* enum es_frames_outcome */
    __u16 depth;
};

/* A thread that was already blocked when tracing began, as list_sleepers() reports it. */
struct es_sleeper {
    __u64 thread_pointer;
    __u32 tid;
    __u32 kernel_tid;
    char thread[16];
    __u64 ran_ns;
    __u64 stack_top;
    __u64 registers[ES_REGISTERS];
    __u64 kernel_depth;
    __u64 kernel[ES_MAX_KERNEL_DEPTH];
};

/* The loss to count for a walk with this outcome, or ES_LOSS_COUNT if its stack can be used. */
static inline __attribute__((always_inline, unused)) EsLoss es_walk_loss(__u32 outcome)
{
    return outcome == ES_WALK_NO_THREAD   ? ES_LOSS_THREAD_UNREADABLE
           : outcome == ES_WALK_BAD_FRAME ? ES_LOSS_FRAME_UNREADABLE
           : outcome == ES_WALK_BAD_CODE  ? ES_LOSS_CODE_UNREADABLE
           : outcome == ES_WALK_TORN      ? ES_LOSS_STACK_TORN
                                          : ES_LOSS_COUNT;
}
