/* All that the runtime asks of the system. None of it changes errno.
 *
 * The runtime lives inside somebody's service, perhaps under a seccomp filter. So it uses only the
 * system calls that an interpreter makes anyway, takes its memory straight from mmap(), and gives
 * that back when the tracer detaches. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define MILLISECOND 1000000ULL

/* For variables that another thread, BPF or the loader may read or write at any moment. A load is
 * sequentially consistent, which costs no more than acquiring. So it cannot overtake the taking of
 * a lock or the clearing of a flag, and of two threads that each write and then look, one sees the
 * other. */
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
/* Whoever sees a later store, even a plain one, also sees all that came before this. */
#define ORDER_STORES() __atomic_thread_fence(__ATOMIC_RELEASE)

/* A pointer as the ABI holds it. */
#define ADDRESS(pointer) ((__u64)(uintptr_t)(pointer))

/* A difference that is never negative. Times need it, because the tick counters of two CPUs can
 * differ slightly. */
static inline uint64_t minus(uint64_t later, uint64_t earlier)
{
    return later > earlier ? later - earlier : 0;
}

/* Zeroed pages, or NULL. They cost nothing until they are touched. */
void *evalsnoop_pages(size_t size);
void evalsnoop_free_pages(void *pages, size_t size);

/* As evalsnoop_pages(), for data that grows with the program. It also returns NULL if the pages
 * would leave the program little address space. */
void *evalsnoop_spare_pages(size_t size);

/* The limit on the address space, or SIZE_MAX. */
size_t evalsnoop_address_space(void);

/* Reads each page, so that it is resident. BPF cannot fault a page in, and would fail to read
 * it. */
void evalsnoop_touch(const void *data, size_t size);

/* Zeroes memory that begins on a page, and gives back the pages that lie wholly within it. */
void evalsnoop_clear_pages(void *pages, size_t size);

/* Memory for pieces of any size, which are all given back at once. */
struct arena {
    struct arena_chunk *chunks;
    size_t size; /* of all the pieces */
};

/* Zeroed and aligned to 8 bytes, or NULL. */
void *evalsnoop_arena_take(struct arena *arena, size_t size);
void evalsnoop_arena_release(struct arena *arena);

/* The beginning of a small file, ended by NUL. Empty if it cannot be read. */
void evalsnoop_read_file(const char *path, char *text, size_t capacity);

/* The user CPU time and the resident memory of this process. */
void evalsnoop_usage(uint64_t *cpu_ns, uint64_t *resident_bytes);

/* Writes the working folder and a slash, with no NUL. Returns their length, or 0 if that fails. */
size_t evalsnoop_working_folder(char *path, size_t capacity);

uint64_t evalsnoop_tid(void);
uint64_t evalsnoop_now_ns(void);
void evalsnoop_sleep(uint64_t ns); /* less than a second */
/* Sleeps for a fraction of a millisecond, between the tries of a wait. */
void evalsnoop_nap(void);

/* A spin lock, for short and rare critical sections. 0 is unlocked, so a forked child can reset
 * it. */
bool evalsnoop_try_lock(uint32_t *lock);
void evalsnoop_lock(uint32_t *lock);
void evalsnoop_unlock(uint32_t *lock);

#pragma GCC visibility pop
