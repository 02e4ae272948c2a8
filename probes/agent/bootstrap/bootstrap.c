/* See bootstrap.h. This runs with the GIL held, is linked to nothing, and has no writable data. */
#include "bootstrap.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    POLL_NS = 500000,
    MAX_POLLS = 20000, /* in case the clock is set back */
};

__attribute__((section(".bootstrap.settings"),
               used)) static volatile struct evalsnoop_bootstrap settings;

static long system_call(long number, long first, long second, long third)
{
#ifdef __x86_64__
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second,
                     x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#endif
}

static int64_t now_ms(void)
{
    struct timespec now = {0};
    system_call(SYS_clock_gettime, CLOCK_REALTIME, (long)&now, 0);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The loader cannot raise the queue's index and its count in one write. If it was killed between
 * the two, this call runs in place of a later one, which must be counted again. A push that is
 * under way raises the count first, so with the reads in this order it is not mistaken for that. */
static void mend_queue(void)
{
    int *count = (int *)settings.queue_count;
    const volatile int *indices = (int *)settings.queue_first;
    if (!count)
        return;
    int span = indices[1] - indices[0];
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    int uncounted = span - __atomic_load_n(count, __ATOMIC_SEQ_CST);
    if (uncounted == 1 || uncounted == 1 - settings.queue_capacity)
        __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
}

static int await_agent(long fd, int64_t deadline_ms)
{
    for (int i = 0; i < MAX_POLLS; i++) {
        long seals = system_call(SYS_fcntl, fd, F_GET_SEALS, 0);
        if (seals < 0 || seals & EVALSNOOP_SEAL_FILLED)
            return seals > 0;
        int64_t now = now_ms();
        if (now > deadline_ms || now > settings.lease_ms)
            break;
        system_call(SYS_nanosleep, (long)&(struct timespec){0, POLL_NS}, 0, 0);
    }
    return 0;
}

/* The C library remembers a library by its name. With the usual spelling, a program that later
 * loaded a memfd of its own under the same number would be given the agent. */
static void *open_agent(unsigned fd)
{
    static const char folder[] = "/proc/self/./fd/./";
    char path[sizeof folder + 10];
    char *at = path + sizeof path;
    *--at = '\0';
    do
        *--at = '0' + fd % 10;
    while (fd /= 10);
    for (unsigned i = sizeof folder - 1; i > 0; i--)
        *--at = ((const volatile char *)folder)[i - 1];
    return ((void *(*)(const char *, int))settings.dlopen)(at, RTLD_NOW);
}

static int start_agent(long fd)
{
    void *agent = open_agent(fd);
    int (*start)(uint64_t) =
        agent ? ((void *(*)(void *, const char *))settings.dlsym)(agent, "evalsnoop_agent_start")
              : 0;
    if (start)
        return start(settings.within);
    const volatile char *reason = ((char *(*)(void))settings.dlerror)();
    long length = 0;
    reason = reason ? reason : "";
    while (reason[length++])
        continue;
    system_call(SYS_write, fd, (long)reason, length);
    return 0;
}

__attribute__((section(".bootstrap.entry"), used)) static int enter(long pid)
{
    mend_queue();
    int64_t now = now_ms();
    /* A child that was forked meanwhile has inherited the queue. */
    if (now > settings.lease_ms || system_call(SYS_getpid, 0, 0, 0) != pid)
        return 0;
    long fd = system_call(SYS_memfd_create, (long)EVALSNOOP_MEMFD_NAME,
                          MFD_CLOEXEC | MFD_ALLOW_SEALING, 0);
    if (fd < 0)
        return 0;
    int result = 0, seals = EVALSNOOP_SEAL_ENDED;
    if (await_agent(fd, now + EVALSNOOP_BOOTSTRAP_PATIENCE_MS)) {
        int *error_number = ((int *(*)(void))settings.errno_location)();
        int saved = *error_number;
        result = start_agent(fd);
        *error_number = saved;
        seals |= EVALSNOOP_SEAL_TRIED;
    }
    system_call(SYS_fcntl, fd, F_ADD_SEALS, seals);
    system_call(SYS_close, fd, 0, 0);
    return result;
}
