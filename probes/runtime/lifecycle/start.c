/* Start-up: being traced from the first bytecode.
 *
 * A new interpreter arms itself for the tracers that are attached to its binary (handshake.c), and
 * gives a tracer that launched it the time to attach (launchers.c). It also waits briefly for each
 * loader to read its command line and open its root folder, because a short program would be gone
 * before that. A process that no tracer wants waits only if a tracer of one service has yet to
 * find that out. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "../core/adapter.h"
#include "../core/arming.h"
#include "../core/batch.h"
#include "../core/usdt.h"
#include "../features/source_files.h"
#include "handshake.h"
#include "lanes.h"
#include "launchers.h"
#include "threads.h"

/* How long to wait for a loader that shows no sign of being at work. */
#define PATIENCE_NS (80 * MILLISECOND)
/* How long to wait at most. On a busy host, the first attach to a binary can take the kernel
 * seconds. */
#define ATTACH_PATIENCE_NS (6000 * MILLISECOND)
#define SHORTEST_NAP_NS (MILLISECOND / 5)
#define LONGEST_NAP_NS (5 * MILLISECOND)

static uint32_t held_leases(void)
{
    uint32_t held = 0;
    for (uint32_t lease = 0; lease < EVALSNOOP_LEASES; lease++)
        held |= (uint32_t)lease_is_held(lease) << lease;
    return held;
}

/* Without `can_count` no tracer is greeted, and only a launcher's reply is waited for. */
static void await_tracers(bool can_count)
{
    /* These are sets of leases: the tracers that have been asked, and those that want this process
     * but whose loaders have not yet taken note of it. */
    uint32_t greeted = 0, unaware = 0;
    for (uint64_t began = 0, last_sign = 0;;) {
        /* The replies are read before the leases, so that the lease of a tracer that says it is
         * ready is sure to be seen as held. */
        __u8 replies[EVALSNOOP_LAUNCHERS];
        for (int index = 0; index < EVALSNOOP_LAUNCHERS; index++)
            replies[index] = LOAD(evalsnoop_control.replies[index]);
        uint32_t held = can_count ? held_leases() : 0;
        uint32_t deciding = evalsnoop_deciding(held & ~greeted);
        held &= ~deciding;
        unaware = (unaware & held) | evalsnoop_greet_tracers(held & ~greeted);
        unaware &= ~evalsnoop_known_to(unaware);
        greeted = held;
        evalsnoop_review_slots();
        enum launcher_wait launchers = evalsnoop_check_launchers(replies);
        if (launchers == LAUNCHER_SETTLED && !unaware && !deciding)
            return;

        uint64_t now = evalsnoop_now_ns();
        began = began ? began : now;
        if (!last_sign || launchers == LAUNCHER_BUSY || deciding)
            last_sign = now;
        if (now - last_sign > PATIENCE_NS || now - began > ATTACH_PATIENCE_NS)
            return;
        /* The handshake with that tracer has not filled a slot, so its loader must write one. */
        if (launchers == LAUNCHER_READY)
            STORE(evalsnoop_control.state, EVALSNOOP_STATE_WAITING);
        /* The naps grow longer, because many interpreters may be waiting and the loader needs the
         * processor. */
        uint64_t nap = SHORTEST_NAP_NS + (now - began) / 8;
        evalsnoop_sleep(nap < LONGEST_NAP_NS ? nap : LONGEST_NAP_NS);
    }
}

/* Leaves a sign that BPF can read as the process ends. See EVALSNOOP_MARK_SIGNAL. */
static void mark_as_started(void)
{
    struct sigaction action;
    if (sigaction(EVALSNOOP_MARK_SIGNAL, NULL, &action) != 0 ||
        (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN))
        return;
    sigemptyset(&action.sa_mask);
    for (int number = 1; EVALSNOOP_MARK_MASK >> (number - 1); number++)
        if (EVALSNOOP_MARK_MASK >> (number - 1) & 1)
            sigaddset(&action.sa_mask, number);
    sigaction(EVALSNOOP_MARK_SIGNAL, &action, NULL);
}

static void after_fork(void)
{
    evalsnoop_arming_after_fork();
    evalsnoop_threads_after_fork();
}

__attribute__((constructor)) static void on_load(void)
{
    if (evalsnoop_control.state != EVALSNOOP_STATE_ON_DISK)
        return;
    evalsnoop_publish_leases();
    evalsnoop_control.thread_offset =
        (int64_t)((uintptr_t)&evalsnoop_thread.sampled - evalsnoop_thread_pointer());
    STORE(evalsnoop_control.state, EVALSNOOP_STATE_LOADED);
}

void evalsnoop_await_launchers(void)
{
    int saved = errno;
    await_tracers(false);
    errno = saved;
}

void evalsnoop_start_sized(const struct evalsnoop_adapter *adapter, size_t size)
{
    if (evalsnoop_adapter)
        return;
    int saved = errno;
    on_load(); /* a host program may call this from a constructor that runs before ours */
    evalsnoop_before_flush = evalsnoop_settle;
    evalsnoop_adopt(adapter, size);
    pthread_atfork(NULL, NULL, after_fork);
    mark_as_started();
    evalsnoop_files_start();
    if (EVALSNOOP_THREAD_POINTER_LAGS && evalsnoop_control.features & EVALSNOOP_FEATURE_PROFILE)
        evalsnoop_nap(); /* a sampler finds the shadow stacks through that pointer */
    await_tracers(true);
    STORE(evalsnoop_control.state, EVALSNOOP_STATE_RUNNING);
    errno = saved;
}
