#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "system.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "evalsnoop/arch.h"

enum {
    SPINS_BEFORE_NAP = 200,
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

void evalsnoop_clear_pages(void *pages, size_t size)
{
    if (!map(pages, size, MAP_FIXED))
        memset(pages, 0, size);
}

uint64_t evalsnoop_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
}

/* Every threaded program uses futex(). A seccomp filter may well forbid nanosleep(). */
void evalsnoop_nap(void)
{
    int saved = errno;
    uint32_t never = 0;
    syscall(SYS_futex, &never, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, MILLISECOND / 5});
    errno = saved;
}

bool evalsnoop_try_lock(uint32_t *lock)
{
    return !__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE);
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
