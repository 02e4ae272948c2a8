/* The handshake: how an interpreter that is starting learns what its tracers want, with no help
 * from a loader.
 *
 * After an exec the control block's slots are empty. The loader could write them again, but it may
 * be slow, busy or stopped, and the program would have to wait or go uncounted. The BPF program
 * runs at once, and knows whether this process is followed. It must never write to a process, but
 * it can send a signal, which arrives before the probe returns. So the interpreter asks it
 * questions that take a yes or a no: first whether it is wanted, and then for the tracer's slot,
 * bit by bit. That takes about a millisecond. A process that is not wanted asks just two questions
 * of each tracer. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "handshake.h"

#include <signal.h>
#include <string.h>

#include "../core/usdt.h"

_Static_assert(EVALSNOOP_YES_SIGNAL == SIGURG, "the answer must be harmless if it comes late");

static volatile sig_atomic_t answered;

static void on_signal(int number)
{
    answered |= number == EVALSNOOP_YES_SIGNAL;
}

/* Installs a handler, and saves the old action in `usual`. Returns false, and changes nothing, if
 * the host program handles the signal itself. */
static bool borrow_signal(int number, struct sigaction *usual)
{
    struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    return sigaction(number, NULL, usual) == 0 &&
           (usual->sa_handler == SIG_DFL || usual->sa_handler == SIG_IGN) &&
           sigaction(number, &ours, NULL) == 0;
}

/* Returns the leases for which `interview` says yes. */
static uint32_t ask_each(uint32_t leases, bool (*interview)(uint32_t lease, bool can_hear))
{
    if (!leases)
        return 0;
    struct sigaction usual_answer, usual_trap;
    bool can_hear = borrow_signal(EVALSNOOP_YES_SIGNAL, &usual_answer);
    /* An emulator such as Valgrind turns the probe's breakpoint into a SIGTRAP. */
    bool trap_borrowed = borrow_signal(SIGTRAP, &usual_trap);
    uint32_t agreed = 0;
    for (uint32_t lease = 0; lease < EVALSNOOP_LEASES; lease++)
        if (leases >> lease & 1)
            agreed |= (uint32_t)interview(lease, can_hear) << lease;
    if (trap_borrowed)
        sigaction(SIGTRAP, &usual_trap, NULL);
    if (can_hear)
        sigaction(EVALSNOOP_YES_SIGNAL, &usual_answer, NULL);
    return agreed;
}

static bool ask(uint32_t lease, enum evalsnoop_message_kind kind, uint64_t data, uint64_t size)
{
    answered = 0;
    evalsnoop_send(&(struct evalsnoop_message){kind, lease, 0, data, size});
    return answered;
}

static unsigned char spell_byte(uint32_t lease, size_t offset)
{
    unsigned byte = 0;
    if (ask(lease, EVALSNOOP_MESSAGE_SPELL, offset, UINT8_MAX)) /* most bytes are 0 */
        for (unsigned bit = 1; bit <= UINT8_MAX; bit <<= 1)
            byte |= ask(lease, EVALSNOOP_MESSAGE_SPELL, offset, bit) ? bit : 0;
    return (unsigned char)byte;
}

/* Fails if the tracer has ended meanwhile, or a signal from elsewhere was taken for an answer. */
static bool spell_slot(uint32_t lease, struct evalsnoop_slot *slot)
{
    memset(slot, 0, sizeof *slot);
    for (size_t at = 0; at < offsetof(struct evalsnoop_slot, patterns); at++)
        ((unsigned char *)slot)[at] = spell_byte(lease, at);
    for (size_t i = 0; i < sizeof slot->patterns; i++) {
        slot->patterns[i] = (char)spell_byte(lease, offsetof(struct evalsnoop_slot, patterns) + i);
        if (!slot->patterns[i] && (i == 0 || !slot->patterns[i - 1]))
            break;
    }
    if (!slot->token || slot->checksum != evalsnoop_slot_checksum(slot))
        return false;
    slot->lease = lease;
    slot->checksum = evalsnoop_slot_checksum(slot);
    return true;
}

/* If no slot is free, or another tracer follows live objects already, this does nothing. The loader
 * then finds the same, and tells the user why. */
static void fill_slot(const struct evalsnoop_slot *request)
{
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        struct evalsnoop_slot *slot = &evalsnoop_control.slots[number];
        if (slot->token == request->token || (slot->features & EVALSNOOP_FREEING_FEATURES &&
                                              request->features & EVALSNOOP_FREEING_FEATURES))
            return;
        if (!slot->token) {
            *slot = *request;
            STORE(evalsnoop_control.attention, 1);
            return;
        }
    }
}

/* A process that cannot receive the answer's signal still says hello, so that the tracer knows that
 * it has missed this start. */
static bool greet(uint32_t lease, bool can_hear)
{
    static struct evalsnoop_slot request; /* too large for a small stack */
    if (!ask(lease, EVALSNOOP_MESSAGE_HELLO, can_hear, 0))
        return false;
    if (evalsnoop_control.state == EVALSNOOP_STATE_LOADED && spell_slot(lease, &request))
        fill_slot(&request);
    return true;
}

uint32_t evalsnoop_greet_tracers(uint32_t leases)
{
    return ask_each(leases, greet);
}

static bool is_deciding(uint32_t lease, bool can_hear)
{
    return can_hear && ask(lease, EVALSNOOP_MESSAGE_DECIDING, 0, 0);
}

uint32_t evalsnoop_deciding(uint32_t leases)
{
    return ask_each(leases, is_deciding);
}

static bool is_known(uint32_t lease, bool can_hear)
{
    return !can_hear || ask(lease, EVALSNOOP_MESSAGE_KNOWN, 0, 0);
}

uint32_t evalsnoop_known_to(uint32_t leases)
{
    return ask_each(leases, is_known);
}
