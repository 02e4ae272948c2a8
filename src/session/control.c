#include "session/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "session/hints.h"
#include "target/process/proc.h"

enum {
    LOCK_TRIES = 200, /* a millisecond apart: the target could hold the lock itself */
    MAX_BELLS = 2 * EVALSNOOP_OPCODES,
};

/* The magic is checked through the descriptor that the writes go through. So they cannot land in
 * some other program, however the process has changed since it was last looked at. */
static gboolean refresh(EsControl *control)
{
    struct evalsnoop_control *copy = &control->copy;
    return es_memory_read(control->memory, control->address, copy, sizeof *copy) &&
           memcmp(copy->magic, EVALSNOOP_MAGIC, sizeof copy->magic) == 0 &&
           copy->abi == EVALSNOOP_ABI;
}

EsControl *es_control_open(const EsFollower *follower, const EsProcess *process, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(EsControl) control = g_new(EsControl, 1);
    control->address = es_provider_control(&process->interpreter.provider);
    control->memory = es_proc_open_memory(process->pid, O_RDWR, &failure);
    if (!es_follower_is_current(follower, process))
        return NULL;
    if (failure) {
        /* A process that is ending has no memory, a moment before it is reported gone. */
        g_autofree char *command = es_proc_command(process->pid);
        es_add_hint(&failure, ES_FIND_PID_HINT);
        if (*command)
            g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    return refresh(control) ? g_steal_pointer(&control) : NULL;
}

void es_control_free(EsControl *control)
{
    if (control->memory >= 0)
        close(control->memory);
    g_free(control);
}

int es_control_find_slot(const EsControl *control, guint64 token)
{
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        if (control->copy.slots[number].token == token)
            return number;
    return -1;
}

/* An idle agent looks at `attention` only when a bell has been rung. One that is still starting
 * looks by itself, so a failure here does no harm. */
static void ring_bells(const EsControl *control)
{
    struct evalsnoop_bell bells[MAX_BELLS];
    guint count = MIN(control->copy.bell_count, MAX_BELLS);
    if (control->copy.verdict != EVALSNOOP_VERDICT_PROVED ||
        !es_memory_read(control->memory, control->copy.bells, bells, count * sizeof *bells))
        return;
    for (guint i = 0; i < count; i++)
        es_memory_write(control->memory, bells[i].address, &(guint8){bells[i].value}, 1);
}

/* Setting `attention` makes a running interpreter look at its slots. */
static gboolean write_slot(EsControl *control, int number, const struct evalsnoop_slot *slot)
{
    control->copy.slots[number] = *slot;
    guint64 slots = control->address + offsetof(struct evalsnoop_control, slots);
    guint64 attention = control->address + offsetof(struct evalsnoop_control, attention);
    if (!es_memory_write(control->memory, slots + number * sizeof *slot, slot, sizeof *slot) ||
        !es_memory_write(control->memory, attention, "\1", 1))
        return FALSE;
    ring_bells(control);
    return TRUE;
}

void es_control_begin_round(const EsControl *control)
{
    guint64 round = control->copy.round + 1;
    es_memory_write(control->memory, control->address + offsetof(struct evalsnoop_control, round),
                    &round, sizeof round);
}

int es_control_semaphore(const EsControl *control, guint32 lease)
{
    guint16 value;
    guint64 address = control->copy.semaphores[lease];
    return es_memory_read(control->memory, address, &value, sizeof value) ? value : -1;
}

void es_control_reply(EsControl *control, const EsProcess *process, guint index,
                      enum evalsnoop_reply reply)
{
    if (index < EVALSNOOP_LAUNCHERS &&
        !es_proc_is_shared(process->pid, control->address, sizeof control->copy))
        es_memory_write(control->memory,
                        control->address + offsetof(struct evalsnoop_control, replies) + index,
                        &(guint8){reply}, 1);
}

static gboolean has_live_tracer(const EsControl *control, int number, guint32 our_lease)
{
    const struct evalsnoop_slot *slot = &control->copy.slots[number];
    return slot->token != control->copy.retired[number] && slot->lease < EVALSNOOP_LEASES &&
           slot->lease != our_lease && es_control_semaphore(control, slot->lease) > 0;
}

static gboolean refuse(const EsControl *control, GError **error)
{
    g_autoptr(GString) hint = g_string_new("stop one of them first; their PIDs are");
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        g_string_append_printf(hint, "%s %llu", number ? "," : "",
                               control->copy.slots[number].tracer_pid);
    return es_fail(error, hint->str, "it already has %d tracers, which is the limit",
                   EVALSNOOP_SLOTS);
}

static gboolean claim_locked(EsControl *control, const struct evalsnoop_slot *request,
                             GError **error)
{
    if (!refresh(control))
        return TRUE; /* it has gone */
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        if (control->copy.slots[number].token && !has_live_tracer(control, number, request->lease))
            write_slot(control, number, &(struct evalsnoop_slot){0});
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        if (control->copy.slots[number].features & EVALSNOOP_FREEING_FEATURES &&
            request->features & EVALSNOOP_FREEING_FEATURES)
            return es_fail(error, "stop that one first, or leave --live and --peak out",
                           "the tracer with PID %llu is following what it frees, and only one can",
                           control->copy.slots[number].tracer_pid);
    int number = es_control_find_slot(control, 0);
    if (number < 0)
        return refuse(control, error);
    return write_slot(control, number, request) || !refresh(control) ||
           es_fail(error, "check that no security module forbids writing to /proc/PID/mem",
                   "cannot write its control block: %s", g_strerror(errno));
}

gboolean es_control_claim(EsControl *control, const EsProcess *process,
                          const struct evalsnoop_slot *request, GError **error)
{
    const EsImage *image = process->interpreter.provider.image;
    if (es_proc_is_shared(process->pid, control->address, sizeof control->copy))
        return es_fail(error, "map the interpreter privately, as the dynamic linker does",
                       "its control block lies in shared memory, where a write would reach others");
    /* Two tracers must not choose the same free slot. */
    for (int i = 0;
         i < LOCK_TRIES && flock(image->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        g_usleep(1000);
    gboolean claimed = claim_locked(control, request, error);
    flock(image->fd, LOCK_UN);
    return claimed;
}

void es_control_release(EsControl *control, guint64 token)
{
    int number = es_control_find_slot(control, token);
    if (number >= 0)
        write_slot(control, number, &(struct evalsnoop_slot){0});
}
