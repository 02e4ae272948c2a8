/* Shared by tally.bpf.c and the loader. */
#pragma once

#include "evalsnoop/abi.h"

struct es_tally_key {
    struct evalsnoop_key key;
    __u64 process; /* its id, or 0 unless processes are kept apart */
};

/* A record's figures, wide enough to add up for ever. */
struct es_tally {
    __u64 count;
    __u64 sum[2];
    __u64 min;
    __u64 max;
    __u64 buckets[EVALSNOOP_OCTAVE_BUCKETS];
};

/* The counts of records that found no room, by evalsnoop_counts_events(). */
struct es_overflow {
    __u64 events;
    __u64 details;
};

struct es_lane_key {
    __u64 process;
    __u64 lane;
};

/* The last thing that a process said. */
enum es_standing {
    ES_STANDING_SILENT,
    ES_STANDING_GREETED, /* it is starting, and has not been armed */
    ES_STANDING_ACTIVE,
    ES_STANDING_DONE,
};

enum es_notice_kind {
    ES_NOTICE_FILLING, /* the table should be drained */
    ES_NOTICE_NAME,    /* a struct evalsnoop_name follows */
    ES_NOTICE_EVENTS,  /* some struct evalsnoop_event follow */
};

/* How each record of the ring buffer begins. */
struct es_notice {
    __u32 kind;
    __u32 size; /* of what follows */
    __u32 lane;
    __u32 tid;
    __u64 process;
};
