/* Shared by batches.bpf.c and the loader. */
#pragma once

#include "evalsnoop/abi.h"

enum {
    ES_MAX_LANES = 1 << 16,    /* of one process */
    ES_SHORT_NAME_BYTES = 248, /* the largest struct evalsnoop_name that can be spilled */
    ES_NAME_HEADER_BYTES = __builtin_offsetof(struct evalsnoop_name, text),
    ES_THREAD_NAME_BYTES = 16, /* for the kernel's name of a thread, sent if it has no other */
    ES_SPILLED_RECORDS = 9,    /* so that a page, as an entry of a map, takes a kilobyte */
};

/* The cookie of an attachment to evalsnoop:message. */
union es_lease_cookie {
    __u64 cookie;
    struct {
        __u32 lease;
        __u32 attachment; /* the loader's number for this attachment */
    };
};

struct es_tally_key {
    struct evalsnoop_key key;
    __u64 process; /* the process's id, or 0; see es_keyed_process() */
};

/* Whether records with this tag tell of the memory of a whole process. Their `max` belongs to no
 * histogram. */
static inline __attribute__((always_inline, unused)) int es_is_level(__u64 tag)
{
    return tag >= EVALSNOOP_KIND_PEAK && tag <= EVALSNOOP_KIND_RESIDENT;
}

/* Collections always keep their process, since another source may count them there too. So do
 * levels of memory, since each process has a peak of its own. */
static inline __attribute__((always_inline, unused)) __u64
es_keyed_process(int are_apart, __u64 tag, __u64 process)
{
    return are_apart || (tag & EVALSNOOP_TAG_KIND) == EVALSNOOP_KIND_PAUSE || es_is_level(tag)
               ? process
               : 0;
}

/* A tally is the sum of all records with one key. Its buckets are wider than a record's, so that
 * they cannot overflow. */
struct es_tally {
    __u64 count;
    __u64 sum[2];
    __u64 min;
    __u64 max;
    __u64 buckets[EVALSNOOP_OCTAVE_BUCKETS];
};

/* Records are added up in one of two hash maps, called sides. Those that find no room there are
 * spilled: kept as they came, in pages. A page's key is twice its number, plus its side. */
struct es_spilled_page {
    __u64 process; /* its id */
    __u64 count;
    struct evalsnoop_record records[ES_SPILLED_RECORDS];
};

/* What was lost because even the pages were full, split by evalsnoop_counts_events(). */
struct es_overflow {
    __u64 events;
    __u64 details;
};

struct es_lane_key {
    __u64 process;
    __u64 lane;
};

/* A lane's mark says how much of it BPF has taken, so that nothing is taken twice: its counters and
 * so many of its records, as they were at this odd sequence number, or at the even one before
 * it. */
struct es_lane_mark {
    __u64 sequence;
    __u64 records;
};

/* The last thing that was heard of a process. */
enum es_standing {
    ES_STANDING_SILENT,
    ES_STANDING_GREETED, /* it is starting, and has not been armed */
    ES_STANDING_ACTIVE,  /* it may hold data */
    ES_STANDING_DONE,
    ES_STANDING_CUT_OFF, /* it has ended, and not all that it held could be fetched */
};

struct es_heard {
    __u32 standing;
    __u32 attachment; /* the one that it was heard through */
    __u32 lanes;      /* one more than the highest number of a lane that has a mark */
};

enum es_forwarded_kind {
    ES_FORWARDED_DRAIN_REQUEST, /* a side is half full, so the loader should drain it */
    ES_FORWARDED_NAME,          /* a struct evalsnoop_name follows */
    ES_FORWARDED_EVENTS,        /* some struct evalsnoop_event follow */
};

/* The header of each item that the program forwards to the loader through its ring buffer. */
struct es_forwarded {
    __u32 kind;
    __u32 size; /* of what follows */
    __u32 lane;
    __u32 tid;
    __u64 process;
};

/* A name that found no room in the ring buffer, and waits for the loader in a map. */
struct es_spilled_name {
    struct es_forwarded header;
    char name[ES_SHORT_NAME_BYTES];
};
