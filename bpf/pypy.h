/* What the walker of PyPy's stacks, walk_pypy.h, is told about a build, and its working state. */
#pragma once

#include "bpf/walk.h"

enum {
    /* The most that one walk, or the searches for its code, may take. */
    ES_PYPY_MAX_STEPS = 1 << 16,
    ES_PYPY_MAX_INLINED = 512,
    ES_PYPY_RECENT_TRACES = 16,
    ES_PYPY_HINTS = 1 << 17,
    ES_PYPY_THREAD_WORDS = 16, /* a thread's block has no more */

    /* The position of a walked frame says only how it runs. */
    ES_PYPY_INTERPRETED = 0,
    ES_PYPY_COMPILED = 1,
};

/* Offsets that are the same in every build, since RPython or PyPy's C sources fix them. */
enum {
    ES_PYPY_LENGTH = 8,       /* of an array or a list */
    ES_PYPY_ITEMS = 16,       /* an array's are inline; a list has a pointer to an array */
    ES_PYPY_REFERENT = 8,     /* of a weak reference */
    ES_PYPY_TEXT_LENGTH = 16, /* of a string, which is UTF-8 */
    ES_PYPY_TEXT_DATA = 24,
    ES_PYPY_FREE_SLOTS = 8, /* of the registry: a list of indexes, used from its end */
    ES_PYPY_SLOTS = 16,     /* of the registry: an array of weak references to code */
    ES_PYPY_CODE_NAME = 8,
    ES_PYPY_THREAD_PREVIOUS = 16,
    ES_PYPY_THREAD_NEXT = 24,
    ES_PYPY_THREAD_READY = 42, /* not an offset: the first int of a block that is in use */
};

/* What differs between builds. The first three are addresses in the file. */
struct es_pypy_layout {
    __u64 threads;  /* the head of the circular list of thread-local blocks */
    __u64 traces;   /* the head of the skip list of compiled traces, by address */
    __u64 registry; /* the weak list of all code objects */

    __u32 thread_stack; /* the last word of a block: its thread's innermost entry */
    __u32 code_bytes;   /* how much to copy */
    __u32 code_id;
    __u32 code_file;
    __u32 code_first_line;
    /* The numbers by which the garbage collector knows these types. */
    __u32 code_type;
    __u32 text_type;
    __u32 reserved;
};

/* A loop or a bridge in machine code. Each of its ranges is four words: a code id, where the range
 * starts and stops, and the index of the first word after the ranges that lie within it. */
struct es_pypy_trace {
    __u64 address; /* that it was found by */
    __u64 start;
    __u64 ranges;
    __u32 size;
    __u32 words;
};

enum es_pypy_phase {
    ES_PYPY_FINDING_THREAD,
    ES_PYPY_AT_ENTRY,
    ES_PYPY_FINDING_TRACE,
    ES_PYPY_READING_INHERITED,
    ES_PYPY_SEEKING_REENTRY,
    ES_PYPY_READING_RANGES,
    ES_PYPY_REPORTING,
};

struct es_pypy_walk {
    __u32 phase;
    __u32 level; /* in the skip list */
    __u64 node;  /* in that, or in the list of threads */
    /* The distance from a thread pointer to its block, as last seen. It outlasts the walk. */
    __u64 block_offset;

    __u64 entry;             /* the next one */
    __u64 frame;             /* the stack pointer of the compiled code of the latest entry */
    __u32 entries;           /* how many have been read */
    __u32 guess;             /* which of the places that may hold that code's address is next */
    __u32 is_in_trace;       /* the innermost entry is of compiled code */
    __u32 innermost_inlined; /* how many calls are inlined there */
    __u64 latest_root; /* the id of the outermost frame of the latest entry, if it was compiled */

    struct es_pypy_trace trace, recent[ES_PYPY_RECENT_TRACES];
    __u64 range; /* the index of its first word */
    __u64 rest;  /* the bytes of the innermost range that follow the address */
    /* Of the calls that the trace inherits: how many end in it, and how many have by the address.
     */
    __u64 ending, ended;
    __u64 first_end;  /* of those, as an offset */
    __u64 resumed;    /* how many of them were open where the trace resumes */
    __u64 first_real; /* the calls between the outermost and this one are not really open */
    __u64 inlined_count;
    __u64 inlined[ES_PYPY_MAX_INLINED]; /* ids, outermost first */

    /* The search for a code object */
    __u64 wanted;
    __u64 slots, slot_count, slot, slots_left;
    __u64 latest_reference;
    __u64 steps_left; /* for all searches of one sample */
};

/* Code ids begin alike in every process. This turns one into a key that is the process's own, and
 * such a key back into the id. */
static inline __attribute__((always_inline, unused)) __u64 es_pypy_key(__u64 salt, __u64 id)
{
    return id ^ salt * 0x9e3779b97f4a7c15ULL;
}
