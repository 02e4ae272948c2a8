#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "evalsnoop/arch.h"

enum {
    ARENA_CHUNK_BYTES = 256 * 1024,
    SPINS_BEFORE_NAP = 200,
    HEADROOM_BYTES = 9 << 20, /* enough for the program to start a thread */
};

static void *map(void *address, size_t size, int flags)
{
    int saved = errno;
    void *pages =
        mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    errno = saved;
    return pages == MAP_FAILED ? NULL : pages;
}

void *evalsnoop_pages(size_t size)
{
    return map(NULL, size, 0);
}

void evalsnoop_free_pages(void *pages, size_t size)
{
    int saved = errno;
    munmap(pages, size);
    errno = saved;
}

void *evalsnoop_spare_pages(size_t size)
{
    /* Mapping the headroom too proves that there is room. It is the lower part that is given back,
     * so that the next mapping can lie beside this one and the kernel can merge the two. */
    char *pages = evalsnoop_pages(HEADROOM_BYTES + size);
    if (!pages)
        return NULL;
    evalsnoop_free_pages(pages, HEADROOM_BYTES);
    return pages + HEADROOM_BYTES;
}

size_t evalsnoop_address_space(void)
{
    int saved = errno;
    struct rlimit limit;
    bool is_known = getrlimit(RLIMIT_AS, &limit) == 0;
    errno = saved;
    return is_known ? limit.rlim_cur : SIZE_MAX;
}

void evalsnoop_touch(const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += EVALSNOOP_PAGE_BYTES)
        (void)((volatile const char *)data)[at];
    if (size)
        (void)((volatile const char *)data)[size - 1];
}

void evalsnoop_clear_pages(void *pages, size_t size)
{
    size_t whole = size & -(size_t)getpagesize();
    size_t cleared = map(pages, whole, MAP_FIXED) ? whole : 0;
    memset((char *)pages + cleared, 0, size - cleared);
}

struct arena_chunk {
    struct arena_chunk *next;
    size_t size, used;
};

void *evalsnoop_arena_take(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    struct arena_chunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < size) {
        size_t whole = sizeof *chunk + (size > ARENA_CHUNK_BYTES ? size : ARENA_CHUNK_BYTES);
        if (!(chunk = evalsnoop_pages(whole)))
            return NULL;
        *chunk = (struct arena_chunk){arena->chunks, whole, sizeof *chunk};
        arena->chunks = chunk;
    }
    arena->size += size;
    chunk->used += size;
    return (char *)chunk + chunk->used - size;
}

void evalsnoop_arena_release(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        evalsnoop_free_pages(chunk, chunk->size);
    }
    *arena = (struct arena){NULL, 0};
}

void evalsnoop_read_file(const char *path, char *text, size_t capacity)
{
    int saved = errno;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, capacity - 1);
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
    errno = saved;
}

void evalsnoop_usage(uint64_t *cpu_ns, uint64_t *resident_bytes)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    *cpu_ns = ((uint64_t)usage.ru_utime.tv_sec * 1000000 + (uint64_t)usage.ru_utime.tv_usec) * 1000;
    char pages[128];
    evalsnoop_read_file("/proc/self/statm", pages, sizeof pages);
    const char *resident = strchr(pages, ' ');
    *resident_bytes = resident ? strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
}

/* The C library's getcwd() may call malloc(). */
size_t evalsnoop_working_folder(char *path, size_t capacity)
{
    int saved = errno;
    long size = syscall(SYS_getcwd, path, capacity);
    errno = saved;
    if (size < 2 || path[0] != '/')
        return 0;
    path[size - 1] = '/';
    return size == 2 ? 1 : (size_t)size;
}

uint64_t evalsnoop_tid(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

uint64_t evalsnoop_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
}

/* This waits on a futex that nobody wakes. A seccomp filter may well forbid nanosleep(), but every
 * threaded program needs futex(). */
void evalsnoop_sleep(uint64_t ns)
{
    int saved = errno;
    uint32_t never = 0;
    syscall(SYS_futex, &never, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, (long)ns});
    errno = saved;
}

void evalsnoop_nap(void)
{
    evalsnoop_sleep(MILLISECOND / 5);
}

bool evalsnoop_try_lock(uint32_t *lock)
{
    return !__atomic_exchange_n(lock, 1, __ATOMIC_SEQ_CST);
}

void evalsnoop_lock(uint32_t *lock)
{
    for (unsigned spins = 0; !evalsnoop_try_lock(lock); spins++) {
        if (spins < SPINS_BEFORE_NAP)
            evalsnoop_spin();
        else
            evalsnoop_nap();
    }
}

void evalsnoop_unlock(uint32_t *lock)
{
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}
