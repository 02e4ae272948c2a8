/* The hooks that hooks.patch puts in MicroPython, outside its VM. Every source file includes this,
 * before any of MicroPython's own types are declared. */
#pragma once

#include "evalsnoop/evalsnoop.h"

#pragma GCC visibility push(hidden)

/* The features that are armed. */
extern uint64_t evalsnoop_micropython_armed;

/* What the allocator calls in place of gc_alloc() and gc_realloc(). With no tracer it is those. */
extern void *(*evalsnoop_micropython_alloc)(size_t size, unsigned flags);
extern void *(*evalsnoop_micropython_realloc)(void *block, size_t size, bool may_move);

void evalsnoop_micropython_start(void);
void evalsnoop_micropython_end(void);

/* Call the first when a thread starts or has stopped blocking, and the second before it blocks or
 * ends. */
void evalsnoop_micropython_enter(void);
void evalsnoop_micropython_leave(void);

/* Whether it is safe right now for a signal handler to raise an exception. */
bool evalsnoop_micropython_may_raise(void);

void evalsnoop_micropython_object(const void *object, const void *type);

void evalsnoop_micropython_before_sweep(void);
void evalsnoop_micropython_collected(void);

#pragma GCC visibility pop

/* MicroPython's recursion limit is in bytes of C stack, and the hooks make the VM's C frame a
 * little larger. The limit is raised so that a program can recurse as deep as without them. */
#define EVALSNOOP_STACK_LIMIT(bytes) ((bytes) + (bytes) / 8)

/* Added to each thread's stack. A thread at its recursion limit has little to spare, and the hooks'
 * frames, their thread-local data and the dynamic linker's look-ups for them all come out of it. */
#define EVALSNOOP_STACK_SPARE (16 * 1024)

/* This takes one instruction, where the compiler would use two to read a word that other threads
 * change. */
#define EVALSNOOP_IS_ARMED(features) \
    EVALSNOOP_UNLIKELY(evalsnoop_any_of(features, &evalsnoop_micropython_armed))

#define EVALSNOOP_IF(features, call)      \
    do {                                  \
        if (EVALSNOOP_IS_ARMED(features)) \
            call;                         \
    } while (0)

#define EVALSNOOP_ANY_FEATURE (-1)

/* `object` has just been allocated. It may be NULL, or lie outside the heap, if that failed. */
#define EVALSNOOP_OBJECT(object, type) \
    EVALSNOOP_IF(EVALSNOOP_FEATURE_ALLOCS, evalsnoop_micropython_object(object, type))
