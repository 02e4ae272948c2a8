/* What all stack walkers are built from: reading the target's memory, and hashing what they find.
 *
 * A walker compiles both for BPF and for user space, where the loader runs it on blocked threads
 * and the tests run it with reads that fail. The BPF verifier accepts long loops only through
 * bpf_loop(), so a walker has no such loop of its own. Each of its functions takes one step and
 * returns whether to go on, and the caller supplies the loop. */
#pragma once

#include <stdbool.h>

#include "bpf/walk.h"

#ifdef __bpf__
#include "bpf/kernel.h"
#endif

#define ES_STEP static inline __attribute__((always_inline, unused))

/* Copies from the target's memory. If that fails, it fills `into` with zeros and returns false. */
#ifdef __bpf__
ES_STEP bool es_walk_read(struct es_walk *walk, void *into, __u32 size, __u64 address)
{
    return bpf_probe_read_user(into, size, (void *)address) == 0;
}
#else
/* User space has several ways to read a process, so the file that runs a walker supplies this. */
ES_STEP bool es_walk_read(struct es_walk *walk, void *into, __u32 size, __u64 address);
#endif

/* Words that may lie at any address. If clang knew that of them in BPF, it would load each byte by
 * byte, in two dozen instructions. The verifier lets a whole word be loaded from anywhere in a map,
 * on the processors that we run on. */
#ifdef __bpf__
#define ES_LOOSE __attribute__((may_alias))
#else
#define ES_LOOSE __attribute__((aligned(1), may_alias))
#endif
typedef __u64 es_loose_u64 ES_LOOSE;
typedef __u32 es_loose_u32 ES_LOOSE;

/* The mask is only for the verifier; the loader has checked that the layout's offsets are in range.
 * Were this a macro, clang would take the alignment from the array of bytes after all. */
ES_STEP const void *es_field_in(const __u8 *copy, __u32 offset)
{
    return copy + (offset & (ES_COPY_BYTES - 1));
}

/* These read a field from a copy. */
#define ES_FIELD(type, copy, offset) (*(const type *)es_field_in(copy, offset))
#define ES_WORD(copy, offset) ES_FIELD(es_loose_u64, copy, offset)
#define ES_INT(copy, offset) ((__s32)ES_FIELD(es_loose_u32, copy, offset))

/* Returns a value that is already below `limit`, a power of two, in a way that proves that to the
 * verifier. */
ES_STEP __u64 es_below(__u64 value, __u64 limit)
{
    __asm__ volatile("" : "+r"(value));
    return value & (limit - 1);
}

ES_STEP __u64 es_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

ES_STEP bool es_walk_copy(struct es_walk *walk, __u8 *copy, __u32 size, __u64 address)
{
    return es_walk_read(walk, copy, size & (ES_COPY_BYTES - 1), address);
}

ES_STEP bool es_walk_word(struct es_walk *walk, __u64 *word, __u64 address)
{
    return es_walk_read(walk, word, sizeof *word, address);
}

/* Returns the `size` bytes at `address`, or NULL. If the window lacks them, it is moved there and
 * also takes in up to `before` and `after` more bytes. Those never come from another page, which
 * might not be resident. */
ES_STEP const __u8 *es_walk_view(struct es_walk *walk, struct es_window *window, __u64 address,
                                 __u64 size, __u64 before, __u64 after)
{
    __u64 start = window->start, end = address + size;
    if (end < address)
        return 0;
    if (address < start || end > window->end) {
        __u64 room_before = address % ES_PAGE_BYTES, room_after = -end % ES_PAGE_BYTES;
        start = address - (before < room_before ? before : room_before);
        end += after < room_after ? after : room_after;
        window->end = 0;
        if (!es_walk_read(walk, window->bytes, es_below(end - start, ES_WINDOW_BYTES), start))
            return 0;
        window->start = start;
        window->end = end;
    }
    return window->bytes + es_below(address - start, ES_WINDOW_BYTES);
}

/* Ends the walk. Like every step, it returns whether to go on. */
ES_STEP bool es_walk_end(struct es_walk *walk, enum es_walk_outcome outcome)
{
    walk->outcome = outcome;
    return false;
}

ES_STEP void es_walk_rewind(struct es_walk *walk)
{
    walk->code = walk->file = walk->root_frame = walk->landmark = 0;
    walk->frames.end = walk->strays.end = walk->objects.end = walk->stacked = 0;
    walk->caller_count = walk->depth = walk->steps = 0;
    walk->serial++;
    walk->at_entry = true;
    walk->hash = walk->salt;
    walk->opcode = ES_NO_OPCODE;
    walk->jit = ES_JIT_NO;
}
