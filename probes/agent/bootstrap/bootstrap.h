/* The bootstrap is a few hundred bytes of code that the loader copies into a running CPython, and
 * queues as a pending call. Its argument is the PID that the process knows itself by.
 *
 * The process may be unable to open any file of the loader's. So the bootstrap makes a memfd, the
 * loader fills that with the agent, and the bootstrap loads it. The memfd's seals say how far the
 * two have come. If loading fails, the bootstrap writes the reason over the start of the memfd. */
#pragma once

#include <fcntl.h>
#include <stdint.h>

#define EVALSNOOP_MEMFD_NAME "evalsnoop-agent"

enum {
    EVALSNOOP_SEAL_FILLED = F_SEAL_SHRINK, /* by the loader */
    EVALSNOOP_SEAL_TRIED = F_SEAL_GROW,    /* by the bootstrap, with the next, unless it gave up */
    EVALSNOOP_SEAL_ENDED = F_SEAL_SEAL,
    EVALSNOOP_BOOTSTRAP_PATIENCE_MS = 1500,
};

/* This comes first, and the entry point follows it. Addresses are those in the process. */
struct evalsnoop_bootstrap {
    /* After this Unix time the bootstrap does nothing. A loader renews it for as long as it waits,
     * so a process does not wait for one that has gone. Nothing else here ever changes. */
    _Alignas(16) int64_t lease_ms;

    uint64_t dlopen, dlsym, dlerror, errno_location;
    uint64_t within; /* the argument of evalsnoop_agent_start() */

    /* From 3.13 on, the queue of pending calls has a count beside its indices; before, these are 0.
     * The index of the next free entry follows that of the first. */
    uint64_t queue_count, queue_first;
    int32_t queue_capacity;
};
