/* Shared by the program that times the collections of a stock CPython, and the loader. */
#pragma once

#include "bpf/profile.h"

enum {
    ES_RECORD_PAUSE = ES_RECORD_STACK + 1,
};

enum es_pause_stack {
    ES_FRAMES_WALKED,
    ES_FRAMES_CUT,
    ES_FRAMES_EARLY, /* the loader had not yet said how to walk this process */
    ES_FRAMES_UNWALKED,
};

/* One collection. It comes after the records of the code that it names. */
struct es_pause_record {
    struct es_record record;
    __u64 pause_ns;
    __u64 collected;
    __u32 generation;
    __u16 stack; /* enum es_pause_stack */
    __u16 depth;
};

struct es_walked_pause {
    struct es_pause_record pause;
    struct es_walked_frame frames[ES_MAX_DEPTH]; /* only `depth` of them are sent */
};
