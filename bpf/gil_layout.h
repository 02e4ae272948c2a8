/* Where CPython keeps its GILs and their fields. The loader checks this against each process, and
 * the BPF program that times waits relies on it. */
#pragma once

#include <linux/types.h>

enum {
    ES_GIL_HEAD_BYTES = 64, /* all the fields that are read lie within this */
    ES_MAX_INTERPRETERS = 16384,
};

/* Offsets in bytes; those with no struct in their name are into a GIL. */
struct es_gil_layout {
    __u32 runtime_initialized;
    __u32 runtime_gil;     /* the one GIL itself; 0 if each interpreter points to its own */
    __u32 interpreter_gil; /* that pointer */
    __u32 is_optional;     /* a flag: the GIL begins with an int that is 0 while it is off */
    __u32 holder;          /* the state of the thread that has it, or had it last */
    __u32 locked;
    __u32 switches; /* counts the times that it went to another thread */
    __u32 cond;     /* the condition variable that a thread waits on */
    __u32 mutex;    /* follows that */
    __u32 bytes;
};

/* The value of an optional GIL's first field once it is on for good. Lower ones mean that it is on
 * only while an extension is being imported. */
#define ES_GIL_STAYS_ON 0x7fffffff

/* A GIL at one moment. */
struct es_gil_state {
    __u64 holder;
    __u64 switches;
    __s32 locked;
    __s32 enabled;
};

static inline __attribute__((always_inline, unused)) struct es_gil_state
es_gil_state_of(const struct es_gil_layout *layout, const __u64 head[ES_GIL_HEAD_BYTES / 8])
{
    enum {
        LAST = ES_GIL_HEAD_BYTES / 8 - 1
    };
    return (struct es_gil_state){head[layout->holder / 8 & LAST], head[layout->switches / 8 & LAST],
                                 (__s32)head[layout->locked / 8 & LAST],
                                 layout->is_optional ? (__s32)head[0] : ES_GIL_STAYS_ON};
}
