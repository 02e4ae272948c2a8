/* Start-up: being traced from the first bytecode.
 *
 * An exec empties the control block, and the loader needs a moment to write it again. A new
 * interpreter waits for that, but only if it knows that a tracer wants it, which it learns in two
 * ways. A tracer that launched it says so in the environment. A tracer that is already attached to
 * this binary is asked, with a hello: its BPF program answers at once, by a signal, if it follows
 * this process. So a bystander never waits. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

#define LEASE_WAIT_NS (2000 * MILLISECOND)
#define LAUNCHER_WAIT_NS (6000 * MILLISECOND) /* on a busy host, attaching can take seconds */

_Static_assert(EVALSNOOP_HELLO_SIGNAL == SIGURG, "the answer must be harmless if it comes late");

static volatile sig_atomic_t answered;

static void on_signal(int number)
{
    answered |= number == EVALSNOOP_HELLO_SIGNAL;
}

/* A signal that the host program handles itself is left alone. */
static bool borrow_signal(int number, struct sigaction *usual)
{
    struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    return sigaction(number, NULL, usual) == 0 &&
           (usual->sa_handler == SIG_DFL || usual->sa_handler == SIG_IGN) &&
           sigaction(number, &ours, NULL) == 0;
}

static uint32_t held_leases(void)
{
    uint32_t held = 0;
    for (uint32_t lease = 0; lease < EVALSNOOP_LEASES; lease++)
        held |= (uint32_t)lease_is_held(lease) << lease;
    return held;
}

static uint32_t leases_that_want_us(void)
{
    uint32_t held = held_leases(), wanted = 0;
    struct sigaction usual_answer, usual_trap;
    if (!held)
        return 0;
    /* One that cannot hear the answer still says hello, so that a tracer knows what it missed. */
    bool can_hear = borrow_signal(EVALSNOOP_HELLO_SIGNAL, &usual_answer);
    /* An emulator such as Valgrind turns the probe's breakpoint into a SIGTRAP. */
    bool trap_borrowed = borrow_signal(SIGTRAP, &usual_trap);
    for (uint32_t lease = 0; lease < EVALSNOOP_LEASES; lease++) {
        answered = 0;
        if (held >> lease & 1)
            evalsnoop_send(&(struct evalsnoop_message){
                .kind = EVALSNOOP_MESSAGE_HELLO, .data = can_hear, .size = lease});
        wanted |= (uint32_t)answered << lease;
    }
    if (trap_borrowed)
        sigaction(SIGTRAP, &usual_trap, NULL);
    if (can_hear)
        sigaction(EVALSNOOP_HELLO_SIGNAL, &usual_answer, NULL);
    return wanted;
}

/* The variable outlives the tracer, in whatever the command leaves running. */
static bool can_answer(const char *pid, unsigned long long start_time)
{
    enum {
        FIELDS_TO_START_TIME = 20
    };
    /* An interpreter may bring an snprintf() of its own, which knows less. */
    char path[64] = "/proc/", text[512];
    size_t digits = strspn(pid, "0123456789") % 32;
    memcpy(path + strlen("/proc/"), pid, digits);
    memcpy(path + strlen("/proc/") + digits, "/stat", sizeof "/stat");
    evalsnoop_read_file(path, text, sizeof text);
    const char *field = strrchr(text, ')');
    if (!field || !field[1] || strchr("TtZX", field[2]) ||
        strstr(text, "(" EVALSNOOP_DONE_NAME ")"))
        return false;
    for (int i = 0; field && i < FIELDS_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');
    return field && strtoull(field, NULL, 10) == start_time;
}

/* NULL unless it is in force. The copy lasts until the next call. */
static const struct evalsnoop_slot *slot_numbered(int number)
{
    static struct evalsnoop_slot slot; /* too large for a small stack */
    return evalsnoop_slot_in_force(number, &slot) ? &slot : NULL;
}

static uint32_t leases_with_slots(void)
{
    uint32_t leases = 0;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        const struct evalsnoop_slot *slot = slot_numbered(number);
        leases |= slot ? 1U << slot->lease : 0;
    }
    return leases;
}

static bool has_a_slot(uint64_t tracer_pid)
{
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        const struct evalsnoop_slot *slot = slot_numbered(number);
        if (slot && slot->tracer_pid == tracer_pid)
            return true;
    }
    return false;
}

/* Whether the variable names a tracer that wants this process, and has yet to arm it. */
static bool names_a_latecomer(const char *variable)
{
    for (char *entry = getenv(variable), *rest; entry; entry = strchr(entry, ',')) {
        entry += *entry == ',';
        unsigned long long pid = strtoull(entry, &rest, 10), start_time = strtoull(rest, &rest, 10);
        unsigned long long only_pid = strtoull(rest, NULL, 10);
        if ((!only_pid || only_pid == (unsigned long long)getpid()) && !has_a_slot(pid) &&
            can_answer(entry, start_time))
            return true;
    }
    return false;
}

static void await_tracers(uint32_t leases)
{
    bool is_sampled = evalsnoop_control.features & EVALSNOOP_FEATURE_PROFILE;
    if (!leases && !getenv(EVALSNOOP_TRACER_VARIABLE) &&
        !(is_sampled && getenv(EVALSNOOP_SAMPLER_VARIABLE)))
        return;
    for (uint64_t began = evalsnoop_now_ns();; evalsnoop_nap()) {
        evalsnoop_review_slots();
        leases &= held_leases() & ~leases_with_slots();
        uint64_t waited = evalsnoop_now_ns() - began;
        if (leases && waited < LEASE_WAIT_NS)
            continue;
        if (waited > LAUNCHER_WAIT_NS ||
            !(names_a_latecomer(EVALSNOOP_TRACER_VARIABLE) ||
              (is_sampled && names_a_latecomer(EVALSNOOP_SAMPLER_VARIABLE))))
            return;
    }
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

void evalsnoop_start_sized(const struct evalsnoop_adapter *adapter, size_t size)
{
    if (evalsnoop_adapter)
        return;
    int saved = errno;
    on_load(); /* a host's own constructor may come first */
    evalsnoop_adopt(adapter, size);
    pthread_atfork(NULL, NULL, after_fork);
    await_tracers(leases_that_want_us());
    STORE(evalsnoop_control.state, EVALSNOOP_STATE_RUNNING);
    errno = saved;
}
