/* What a stack walker is told about an interpreter, and what it finds. The walkers are
 * walk_cpython.h, walk_pypy.h and walk_shadow.h. */
#pragma once

#include "bpf/arch.h"
#include "evalsnoop/abi.h"

enum {
    ES_MAX_DEPTH = 1024,
    ES_MAX_FRAME_STEPS = 4 * ES_MAX_DEPTH, /* some frames are not shown */
    ES_MAX_THREAD_STEPS = 16384,
    ES_COPY_BYTES = 256,  /* the fields of a thread or a code object lie within this */
    ES_FRAME_BYTES = 128, /* and those of a frame within this */
    ES_PIECE_WORDS = 4,
    ES_WINDOW_BYTES = 4096,
    ES_RECENT_CODES = 64,
    ES_NO_OPCODE = 256,
    ES_MAX_CALLERS = 64,
    ES_WIDTH_UTF8 = 8, /* stands for the width of a span whose characters differ in theirs */
};

/* The encodings that versions of CPython have used for a code object's table of lines. */
enum es_line_format {
    ES_LINES_STEPS,     /* pairs: bytes to go on, then a change of line */
    ES_LINES_RANGES,    /* pairs: the length of a range, and its change of line */
    ES_LINES_LOCATIONS, /* entries of varying length, with columns */
};

/* Where one version of CPython keeps the fields that the walker reads. The loader fills this in, so
 * that the walker never tests a version. Each member is named for a struct and its field, and is an
 * offset in bytes unless said otherwise. One marked "optional" is 0 where there is no such
 * field. */
struct es_layout {
    __u32 runtime_interpreters;
    __u32 interpreter_next;
    __u32 interpreter_threads;

    __u32 thread_bytes; /* how much to copy */
    __u32 thread_previous;
    __u32 thread_next;
    __u32 thread_interpreter;
    __u32 thread_id; /* holds the thread pointer */
    __u32 thread_status;
    /* Optional: the bits of the status that mark the one of a thread's states that is in use. */
    __u32 thread_bound_mask;
    __u32 thread_frame;
    __u32 thread_executor; /* optional: set while the thread runs code that the JIT has compiled */
    /* A flag: thread_frame leads to a cframe, a struct on the C stack that points to the frame. */
    __u32 thread_has_cframe;
    __u32 cframe_frame;
    __u32 cframe_previous;

    __u32 frame_bytes;
    __u32 frame_previous;
    __u32 frame_code;
    __u32 frame_code_tags; /* a mask of bits that are not part of the address */
    __u32 frame_function;  /* it has the same tags */
    __u32 frame_position;
    __u32 position_scale;   /* optional: the position is an index in such units, not a pointer */
    __u32 frame_owner;      /* optional */
    __u32 owner_generator;  /* a value of the owner */
    __u32 owner_entry;      /* optional: from this value on, a frame only marks a call from C */
    __u32 frame_is_entry;   /* optional: a flag on a real frame that was called from C */
    __u32 frame_copy_index; /* optional: which of code_copies the position points into */

    __u32 object_type;
    __u32 type_size;      /* where a type says how large its objects are */
    __u32 code_type_size; /* optional: what it says for code, which tells code from rubbish */
    __u32 code_bytes;
    __u32 code_name;
    __u32 code_file;
    __u32 code_lines;
    __u32 code_first_line;
    __u32 code_version;         /* optional: a serial number */
    __u32 code_first_traceable; /* optional: before this instruction, a frame is hidden */
    __u32 code_bytecode;        /* inline; with a position_scale, a pointer to a bytes object */
    __u32 code_copies;
    __u32 code_executors; /* optional: set once the JIT has compiled some of it */
    __u32 line_format;    /* enum es_line_format */

    __u32 function_name; /* optional: without it, frames have no function */
    __u32 function_module;

    __u32 bytes_size;
    __u32 bytes_data;
    __u32 text_length;
    __u32 text_hash;
    __u32 text_state;
    __u32 text_kind_shift; /* in the state: 3 bits of width, then "compact", then "ASCII" */
    __u32 text_ascii_data;
    __u32 text_compact_data;
};

enum es_walk_outcome {
    ES_WALK_CUT, /* the steps or the room ran out; also the outcome while a walk is going on */
    ES_WALK_COMPLETE,
    ES_WALK_NO_THREAD, /* the list of threads could not be followed */
    ES_WALK_BAD_FRAME,
    ES_WALK_BAD_CODE,
    ES_WALK_TORN,   /* the interpreter was in the middle of linking a frame */
    ES_WALK_UNSEEN, /* the thread has no shadow stack: it has not run bytecode since the attach */
};

/* Whether the innermost frame runs as machine code. Its position is then stale: the JIT's code
 * stores it only where it must. */
enum es_jit {
    ES_JIT_NO,
    ES_JIT_MAYBE, /* only the C stack can tell */
    ES_JIT_YES,
};

/* The texts from which the loader works out the name of a generated method, such as a
 * dataclass's. */
enum es_function_text {
    ES_FUNCTION_OWN_NAME,
    ES_FUNCTION_CALLERS_NAME,
    ES_FUNCTION_MODULE,
    ES_FUNCTION_TEXTS,
};

enum {
    /* The frame was called from C, but where on the C stack is not known. */
    ES_ANCHOR_UNKNOWN = 1,
};

struct es_walked_frame {
    __u64 code;     /* an id that is never reused for different code */
    __s32 position; /* in the bytecode, in bytes; negative before the first instruction */
    /* This ties the frame to the C stack, so that native frames can be shown in between. It is 0
     * unless the frame was called from C. Then it is the low half of an address within that C
     * call's stack frame, or ES_ANCHOR_UNKNOWN. */
    __u32 anchor;
};

/* A frame that may be calling a function of C: the innermost, or one whose callee C has called. */
struct es_caller {
    __u64 frame, code, code_id, bytecode;
    __s32 position;
    __u32 index; /* among the walked frames */
};

/* What a frame needs from its code object. A walk keeps it, for other frames of the same code. */
struct es_recent_code {
    __u64 address;
    __u64 walk; /* the serial number of the walk that read it; no other may use it */
    __u64 id;
    __u64 bytecode;
    __u64 copies;
    __u32 first_traceable; /* in bytes */
    __u32 has_executors;
};

/* The contents of a string or a bytes object. */
struct es_span {
    __u64 address;
    __u32 size;  /* in bytes */
    __u32 width; /* of a character; 0 if the object could not be read */
};

/* A cached stretch of the target's memory. Reads are most of a sample's cost, and one of a thousand
 * bytes costs little more than one of eight. So each also fetches the bytes nearby, which the next
 * may want. */
struct es_window {
    __u64 start, end;
    __u8 bytes[ES_WINDOW_BYTES + ES_COPY_BYTES];
};

struct es_walk {
    /* Given */
    __u64 runtime;
    __u64 thread_pointer;
    __u64 is_founder; /* the thread is known to have started the interpreter, but its pointer may
                         not be */
    __u64 salt;       /* keeps the code ids of different processes apart */
    __u64 stack_pointer, instruction_pointer; /* only for PyPy */

    /* Where the walk is */
    __u64 serial;
    __u64 interpreter;
    __u64 thread;
    __u64 frame;
    __u64 cframe;
    __u64 first_cframe; /* 0 if there is none, or once the walk has begun again */
    __u64 code;         /* the object in code_copy */
    __u64 code_id;
    __u64 code_type; /* plus the salt, since it is kept from one walk to the next */
    __u64 file;      /* the string that file_fingerprint was made from */
    __u64 file_fingerprint;
    /* A frame that was passed earlier; meeting it again shows that the chain is a loop. */
    __u64 landmark;
    __u64 stacked; /* the latest frame that was neither a generator's nor on the C stack */
    __u32 steps;
    __u32 at_entry; /* the latest frame was called from C */

    /* Found */
    __u32 outcome;
    __u32 depth;
    __u32 opcode;
    __u32 jit; /* enum es_jit */
    __u64 hash;
    __u64 root_frame;
    __u64 caller_count;

    /* Of a shadow stack */
    struct evalsnoop_sampled_thread sampled;
    struct evalsnoop_shadow_view shadow;
    __u64 opcode_id;

    /* The latest small read from a string or a bytes object. */
    __u64 piece[ES_PIECE_WORDS];
    /* Copies of the thread's state or of the current frame, and of the current code object. */
    __u8 copy[ES_COPY_BYTES + 8] __attribute__((aligned(8)));
    __u8 code_copy[ES_COPY_BYTES + 8];
    struct es_caller callers[ES_MAX_CALLERS];
    struct es_recent_code recent_codes[ES_RECENT_CODES];
    /* `strays` is for the frames that lie apart from the rest. */
    struct es_window frames, strays, objects;
};
