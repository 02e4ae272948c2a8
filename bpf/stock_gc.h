/* Shared by the program that times the collections of a stock CPython, and the loader. */
#pragma once

#include "bpf/profile.h"

enum {
    ES_RECORD_PAUSE = ES_RECORD_STACK + 1,
};

/* One collection. It comes after the records of the code that it names. */
struct es_pause_record {
    struct es_record record;
    __u64 pause_ns;
    __u64 collected;
    __u32 generation;
    struct es_event_stack stack;
};

struct es_walked_pause {
    struct es_pause_record pause;
    struct es_walked_frame frames[ES_MAX_DEPTH]; /* only `stack.depth` of them are sent */
};
