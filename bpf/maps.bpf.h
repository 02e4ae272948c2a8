/* Short ways to declare a map. */
#pragma once

#include "bpf/kernel.h"

#define MAP(kind, key_type, value_type, entries) \
    struct {                                     \
        __uint(type, BPF_MAP_TYPE_##kind);       \
        __uint(max_entries, entries);            \
        __type(key, key_type);                   \
        __type(value, value_type);               \
    }

/* A hash map that takes 16 bytes for each entry that it may have, and the rest when it has it. */
#define GROWING_MAP(key_type, value_type, entries) \
    struct {                                       \
        __uint(type, BPF_MAP_TYPE_HASH);           \
        __uint(map_flags, BPF_F_NO_PREALLOC);      \
        __uint(max_entries, entries);              \
        __type(key, key_type);                     \
        __type(value, value_type);                 \
    }
