/* The API through which an interpreter reports what it does.
 *
 * An adapter describes the interpreter once, with EVALSNOOP_INTERPRETER() and evalsnoop_start().
 * The runtime then tells it which features tracers want, and the adapter reports those events and
 * no others. Code, types and frames are opaque addresses. No function here allocates on the
 * interpreter's heap or changes errno.
 *
 * Events are counted without locks, in the calling thread's lane. A lane belongs to whatever keeps
 * threads from running at once, such as a GIL; with no such lock, each thread has its own.
 */
#ifndef EVALSNOOP_H
#define EVALSNOOP_H

#include <stddef.h>

#include "abi.h"
#include "arch.h"

#pragma GCC visibility push(hidden)

#define EVALSNOOP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Describing the interpreter */

extern struct evalsnoop_control evalsnoop_control;

/* Write this once, at file scope. `name` is a string literal such as "CPython 3.13.5". */
#define EVALSNOOP_INTERPRETER(name, offered_features)                                             \
    __attribute__((section(EVALSNOOP_SECTION),                                                    \
                   used)) struct evalsnoop_control evalsnoop_control = {.magic = EVALSNOOP_MAGIC, \
                                                                        .abi = EVALSNOOP_ABI,     \
                                                                        .runtime = name,          \
                                                                        .features =               \
                                                                            (offered_features)}

/* Text of `length` units of `width` bytes. Width 0 is UTF-8; 1, 2 and 4 hold one code point each.
 */
struct evalsnoop_text {
    const void *data;
    size_t length;
    int width;
};

/* The texts need to last only until the next call of the adapter. */
struct evalsnoop_description {
    struct evalsnoop_text name; /* qualified */
    struct evalsnoop_text file; /* for a type, its module */
    uint32_t line;
};

struct evalsnoop_opcode {
    const char *name;   /* NULL for a number that is not in use */
    const char *family; /* of a specialised opcode; NULL if it is its own */
};

struct evalsnoop_adapter {
    /* Start reporting these features (enum evalsnoop_feature), and stop reporting the rest. */
    void (*arm)(uint64_t features);

    const struct evalsnoop_opcode *opcodes; /* EVALSNOOP_OPCODES of them */
    void (*describe_code)(const void *code, struct evalsnoop_description *description);
    void (*describe_type)(const void *type, struct evalsnoop_description *description);

    /* The code that a live frame runs, and the frame that called it. Either may be NULL. */
    const void *(*code_of)(const void *frame);
    const void *(*caller_of)(const void *frame);
};

/* Call before the first bytecode. If a tracer expects this process, waits briefly for it. */
void evalsnoop_start(const struct evalsnoop_adapter *adapter);

/* Call before _exit() and exec, to send what is left. exit() does it by itself. If the process
 * goes on after all, so does tracing. Exported, for the sake of extension modules. */
__attribute__((visibility("default"))) void evalsnoop_goodbye(void);

/* Lanes */

/* The calling thread has taken `lock`, or is about to release the lock that it took. */
void evalsnoop_enter(const void *lock);
void evalsnoop_leave(void);

/* No thread will take `lock` again. */
void evalsnoop_retire(const void *lock);

/* The rest of this section is private. It is here so that the hottest hooks can be inlined. */

enum {
    EVALSNOOP_IGNORED_SLOTS = 4096,
    EVALSNOOP_TYPE_SLOTS = 512,
    EVALSNOOP_SMALL_SIZE = 512, /* size classes are 16 bytes apart up to here, then double */
    EVALSNOOP_SIZE_CLASSES = 88,
};

struct evalsnoop_counters {
    struct evalsnoop_pairs pairs;
    const void *ignored[EVALSNOOP_IGNORED_SLOTS]; /* a cache of code that no tracer has selected */
    const void *types[EVALSNOOP_TYPE_SLOTS];      /* whose objects each record below counts */
    struct evalsnoop_record objects[EVALSNOOP_TYPE_SLOTS];
    struct evalsnoop_record requests[EVALSNOOP_SIZE_CLASSES];
};

struct evalsnoop_thread {
    struct evalsnoop_counters *counters; /* outside a lane, some that nobody reads */
    struct evalsnoop_lane *lane;
    uintptr_t last_block; /* of the latest allocator request */
    size_t last_size;
    uint32_t previous_opcode;
    int32_t budget;         /* events until the next tick */
    uint32_t opcodes_since; /* the generation that previous_opcode belongs to */
};

#if defined(__PIC__) && !defined(__PIE__)
#define EVALSNOOP_TLS __thread __attribute__((tls_model("initial-exec")))
#else
#define EVALSNOOP_TLS __thread __attribute__((tls_model("local-exec")))
#endif

extern EVALSNOOP_TLS struct evalsnoop_thread evalsnoop_thread;

void evalsnoop_tick(void);
void evalsnoop_count_new_type(const void *type, size_t bytes);

EVALSNOOP_INLINE size_t evalsnoop_cache_slot(const void *address, size_t slots)
{
    return ((uintptr_t)address >> 4) & (slots - 1);
}

/* Noticing tracers */

/* Call at function entries and loop back-edges, armed or not. */
EVALSNOOP_INLINE void evalsnoop_poll(void)
{
    if (EVALSNOOP_UNLIKELY(__atomic_load_n(&evalsnoop_control.attention, __ATOMIC_RELAXED)))
        evalsnoop_tick();
}

/* While opcodes or calls are armed, call at function entries too, and for opcodes at back-edges.
 * Now and then it sends old data, and notices that a tracer has died. */
EVALSNOOP_INLINE void evalsnoop_pace(void)
{
    if (EVALSNOOP_UNLIKELY(--evalsnoop_thread.budget < 0))
        evalsnoop_tick();
}

/* Code or a type is being freed, and its address may be used again. Needed only while armed. */
void evalsnoop_forget(const void *code_or_type);

/* EVALSNOOP_FEATURE_OPCODES */

EVALSNOOP_INLINE void evalsnoop_count_opcode(uint8_t opcode)
{
    evalsnoop_thread.counters->pairs.counts[opcode][evalsnoop_thread.previous_opcode]++;
    evalsnoop_thread.previous_opcode = opcode;
}

/* EVALSNOOP_FEATURE_ALLOCS */

EVALSNOOP_INLINE unsigned evalsnoop_size_class(size_t size)
{
    if (size <= EVALSNOOP_SMALL_SIZE)
        return (unsigned)(size + 15) / 16;
    return EVALSNOOP_SIZE_CLASSES - 1 - (unsigned)__builtin_clzll(size - 1);
}

/* The allocator has returned `block` for a request of `size` bytes. */
EVALSNOOP_INLINE void evalsnoop_count_request(const void *block, size_t size)
{
    struct evalsnoop_record *record =
        &evalsnoop_thread.counters->requests[evalsnoop_size_class(size)];
    record->count++;
    record->sum[0] += size;
    evalsnoop_thread.last_block = (uintptr_t)block;
    evalsnoop_thread.last_size = size;
    evalsnoop_pace();
}

/* The size of the thread's latest request if `object` lies in that block, else 0. */
EVALSNOOP_INLINE size_t evalsnoop_size_requested_for(const void *object)
{
    size_t size = evalsnoop_thread.last_size;
    return (uintptr_t)object - evalsnoop_thread.last_block < size ? size : 0;
}

EVALSNOOP_INLINE void evalsnoop_count_object(const void *type, size_t bytes)
{
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    size_t slot = evalsnoop_cache_slot(type, EVALSNOOP_TYPE_SLOTS);
    if (EVALSNOOP_UNLIKELY(counters->types[slot] != type)) {
        evalsnoop_count_new_type(type, bytes);
        return;
    }
    counters->objects[slot].count++;
    counters->objects[slot].sum[0] += bytes;
    evalsnoop_pace();
}

/* EVALSNOOP_FEATURE_CALLS. A frame must keep its address from its call to its return. */

/* If this is true, the hooks below would do nothing for this code, and can be skipped. */
EVALSNOOP_INLINE bool evalsnoop_ignores(const void *code)
{
    return evalsnoop_thread.counters
               ->ignored[evalsnoop_cache_slot(code, EVALSNOOP_IGNORED_SLOTS)] == code;
}

/* `caller` is caller_of(frame). */
void evalsnoop_call(const void *frame, const void *code, const void *caller);
void evalsnoop_resume(const void *frame, const void *code, const void *caller);
void evalsnoop_yield(const void *frame);

/* The call has ended: by return, by exception, or by being closed while suspended. */
void evalsnoop_return(const void *frame, const void *code);

/* A frame is being freed, and its call may not have been reported as ended. */
void evalsnoop_drop_frame(const void *frame);

#pragma GCC visibility pop

#endif
