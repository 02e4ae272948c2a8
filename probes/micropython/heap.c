/* MicroPython's heap: allocations, collections, and noticing what they free.
 *
 * The runtime knows code, types and suspended frames by address, and must be told when one is
 * freed. But none of them has a destructor. So their blocks are noted in shadow memory, which has
 * an entry for each block of the heap and is compared with the collector's marks before each sweep.
 * The sweep itself needs no hook. */
#include "heap.h"

#include "../runtime/base/system.h"
#include "py/gc.h"

enum {
    BLOCK_BYTES = MICROPY_BYTES_PER_GC_BLOCK,
    FRAME_OFFSET = 2 * sizeof(void *), /* of the frame in a generator object */
};

/* The values of an entry of the shadow memory. Code or a type is noted as 1 + its offset in the
 * block. */
enum {
    UNWATCHED = 0,
    /* More than one address, as when bytecode runs straight from a buffer. */
    SEVERAL = 1 + BLOCK_BYTES,
    SHARED_FRAME, /* a frame that more than one thread has run */
    FRAME,        /* plus a thread's serial number: a frame that only that thread has run */
    SERIALS = UINT16_MAX - FRAME,
};

/* The collector's two bits for each block. */
enum {
    FREE,
    HEAD,
    TAIL,
    MARKED_HEAD,
};

#define HEAP MP_STATE_MEM(area)

static uint16_t *shadow;
static size_t heap_bytes, shadow_bytes; /* 0 if there is no shadow */

void *(*evalsnoop_micropython_alloc)(size_t, unsigned) = gc_alloc;
void *(*evalsnoop_micropython_realloc)(void *, size_t, bool) = gc_realloc;

EVALSNOOP_INLINE void *counted(void *block, size_t size)
{
    if (block) {
        begin_hook();
        evalsnoop_check_mail();
        evalsnoop_count_request(block, size);
        end_hook();
    }
    return block;
}

static void *counting_alloc(size_t size, unsigned flags)
{
    return counted(gc_alloc(size, flags), size);
}

static void *counting_realloc(void *block, size_t size, bool may_move)
{
    return counted(gc_realloc(block, size, may_move), size);
}

void evalsnoop_micropython_object(const void *object, const void *type)
{
    size_t size = evalsnoop_size_requested_for(object);
    if (size) {
        begin_hook();
        evalsnoop_count_object(type, size);
        end_hook();
    }
}

void evalsnoop_micropython_start_heap(void)
{
    size_t bytes = (size_t)(HEAP.gc_pool_end - HEAP.gc_pool_start);
    shadow_bytes = bytes / BLOCK_BYTES * sizeof *shadow + sizeof(evalsnoop_word);
    if ((shadow = evalsnoop_pages(shadow_bytes)))
        heap_bytes = bytes;
    else
        /* Refuse all tracers, since counts could go to the wrong names. */
        evalsnoop_control.features = 0;
}

void evalsnoop_micropython_arm_heap(uint64_t features)
{
    bool allocs = features & EVALSNOOP_FEATURE_ALLOCS;
    evalsnoop_micropython_alloc = allocs ? counting_alloc : gc_alloc;
    evalsnoop_micropython_realloc = allocs ? counting_realloc : gc_realloc;
    if (!features)
        evalsnoop_clear_pages(shadow, shadow_bytes);
}

/* NULL for what is not in the heap, such as frozen code and most frames. */
EVALSNOOP_INLINE uint16_t *entry_of(const void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)HEAP.gc_pool_start;
    return offset < heap_bytes ? &shadow[offset / BLOCK_BYTES] : NULL;
}

void evalsnoop_micropython_watch(const void *code_or_type)
{
    uint16_t *entry = entry_of(code_or_type), note = 1 + (uintptr_t)code_or_type % BLOCK_BYTES;
    if (entry)
        *entry = *entry == UNWATCHED || *entry == note ? note : SEVERAL;
}

void evalsnoop_micropython_watch_frame(const void *frame)
{
    static unsigned serials;
    if (EVALSNOOP_UNLIKELY(!THREAD.serial))
        THREAD.serial = FRAME + __atomic_fetch_add(&serials, 1, __ATOMIC_RELAXED) % SERIALS;
    uint16_t *entry = entry_of(frame);
    if (entry && *entry != THREAD.serial)
        *entry = *entry == UNWATCHED ? THREAD.serial : SHARED_FRAME;
}

void evalsnoop_micropython_unwatch_frame(const void *frame)
{
    uint16_t *entry = entry_of(frame);
    if (!entry || *entry == UNWATCHED)
        return;
    if (*entry != THREAD.serial)
        evalsnoop_forget_everywhere(frame);
    *entry = UNWATCHED;
}

static bool is_garbage(size_t block)
{
    for (;; block--) {
        int kind = HEAP.gc_alloc_table_start[block / 4] >> block % 4 * 2 & 3;
        if (kind != TAIL)
            return kind != MARKED_HEAD;
    }
}

static void forget_block(size_t block)
{
    const byte *start = HEAP.gc_pool_start + block * BLOCK_BYTES;
    uint16_t note = shadow[block];
    shadow[block] = UNWATCHED;
    for (unsigned offset = 0; offset < BLOCK_BYTES; offset++)
        if (note == SEVERAL || offset == (note > SEVERAL ? FRAME_OFFSET : note - 1U))
            evalsnoop_forget_everywhere(start + offset);
}

/* Forgets the watched garbage of one sort: frames, or else code and types. Frames must go first,
 * because an open call refers to its code. Returns whether there was garbage of the other sort. */
static bool forget_garbage(bool frames)
{
    enum {
        STRIDE = sizeof(evalsnoop_word) / sizeof *shadow
    };
    bool passed_over = false;
    for (size_t first = 0, last = HEAP.gc_last_used_block; first <= last; first += STRIDE) {
        if (!*(const evalsnoop_word *)&shadow[first])
            continue;
        for (size_t block = first; block < first + STRIDE; block++) {
            if (shadow[block] == UNWATCHED || !is_garbage(block))
                continue;
            if ((shadow[block] > SEVERAL) == frames)
                forget_block(block);
            else
                passed_over = true;
        }
    }
    return passed_over;
}

void evalsnoop_micropython_before_sweep(void)
{
    begin_hook();
    if (forget_garbage(true))
        forget_garbage(false);
    end_hook();
}

void evalsnoop_micropython_collected(void)
{
    begin_hook();
    evalsnoop_check_mail();
    evalsnoop_collection_ends(0, MP_STATE_MEM(gc_collected));
    end_hook();
}
