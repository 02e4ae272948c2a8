/* Shared by the program that times the waits for a stock CPython's GIL, and the loader. Times are
 * those of bpf_ktime_get_ns(). */
#pragma once

#include "bpf/gil_layout.h"
#include "bpf/profile.h"

/* A hold that keeps others waiting for this long has its stack taken. */
#define ES_LONG_HOLD_NS 1000000

enum {
    ES_RECORD_THREAD = ES_RECORD_STACK + 1, /* es_thread_record */
    ES_RECORD_THREAD_END,                   /* es_thread_record */
    ES_RECORD_WAIT,                         /* es_wait_record */
    ES_RECORD_FATAL_WAIT,                   /* the same, for one that its thread died in */
    ES_RECORD_HOLD,                         /* es_hold_record */
    ES_RECORD_GIL_ON,                       /* es_record: an optional GIL was on at the exit */
};

enum es_wait_phase {
    ES_NOT_WAITING,
    ES_WAIT_ASLEEP,
    ES_WAIT_WOKEN,   /* the wait is over, unless the thread turns out not to have got the GIL */
    ES_WAIT_CLOSING, /* it has the GIL, and is in one of the calls that complete the taking */
};

/* A thread that has waited for a GIL, or kept another waiting. */
struct es_gil_thread {
    __u64 process;
    __u64 gil;
    __u64 began_ns; /* of its latest wait */
    __u64 woken_ns;
    __u64 cpu_ns, delay_ns, sleeps; /* the kernel's counts for it, when it woke */
    __u64 switches;                 /* the GIL's, when it woke */
    __u32 tid;                      /* in the tracer's PID namespace */
    __u16 phase;                    /* enum es_wait_phase */
    __u8 has_unlocked;   /* its latest call was no sleep, but let go of the mutex before one */
    __u8 is_interrupted; /* what woke it was a signal */
};

struct es_gil_key {
    __u64 process;
    __u64 gil;
};

/* The present hold of one GIL, as far as it keeps others waiting. */
struct es_contention {
    __u64 since_ns; /* 0 if no such hold is known */
    __u64 switches; /* it is stale unless the GIL still has this count */
    __u64 sleepers;
};

/* In this record and the next two, the `key` is the thread's id. It comes before the others. */
struct es_thread_record {
    struct es_record record;
    __u64 thread_pointer;
    char name[16]; /* the kernel's */
};

struct es_wait_record {
    struct es_record record;
    __u64 began_ns, ended_ns;
};

/* A long hold, followed by its frames. It comes after the records of the code that it names. */
struct es_hold_record {
    struct es_record record;
    __u64 began_ns, ended_ns;
    struct es_event_stack stack;
};
