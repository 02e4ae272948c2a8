/* Whoever signals evalsnoop means the command, but may have signalled that too: through the process
 * group, through the terminal, or one process after the other as systemd does. A handler cannot
 * tell, so a BPF program reports the signals that either of us is sent, in order.
 *
 * A signal for us is passed on, unless the command gets the same one just before or just after. So
 * ours wait for a moment, in case the command's follows. And those that the command has received
 * are remembered for a moment, in case ours follows. */
#include "session/relay.h"

#include <errno.h>

#include "base/signals.h"
#include "base/units.h"
#include "bpf/relay.h"
#include "session/bpf.h"

#include "relay.skel.h"

/* Two signals this close together are taken to be one that was sent to each process. */
#define TOGETHER_NS (100 * ES_MILLISECOND)

typedef struct {
    struct es_signal_event event;
    guint64 due_ns;    /* of a waiting one; by our clock, which may not be the kernel's */
    gboolean is_spent; /* of a received one: it has already cancelled one of ours */
} Signal;

struct EsRelay {
    struct relay_bpf *bpf;
    EsRing *ring;
    pid_t command;
    GQueue waiting, received; /* our Signals and the command's, the oldest first */
    gboolean is_holding;
    guint timer;
};

static void add(GQueue *signals, Signal signal)
{
    g_queue_push_tail(signals, g_memdup2(&signal, sizeof signal));
}

static void drop(GQueue *signals, GList *link)
{
    g_free(link->data);
    g_queue_delete_link(signals, link);
}

/* Drops waiting signals of this number, and returns whether there were any. As in the kernel,
 * real-time signals are counted, so only one goes, while any other stands for all of its number. */
static gboolean cancel(EsRelay *relay, int number)
{
    guint before = relay->waiting.length;
    for (GList *at = relay->waiting.head, *next; at; at = next) {
        next = at->next;
        if (((const Signal *)at->data)->event.number != number)
            continue;
        drop(&relay->waiting, at);
        if (number >= SIGRTMIN)
            break;
    }
    return relay->waiting.length < before;
}

/* timeout(1) signals us and then the whole group, so the command's signal falls between two of
 * ours. One that is spent therefore still matches, until its sender sleeps. */
static gboolean matches(const Signal *received, const struct es_signal_event *event)
{
    return received->event.number == event->number &&
           (!received->is_spent || (received->event.sender == event->sender &&
                                    received->event.sender_sleeps == event->sender_sleeps));
}

static void take_ours(EsRelay *relay, const struct es_signal_event *event)
{
    for (GList *at = relay->received.head; at; at = at->next) {
        if (matches(at->data, event)) {
            drop(&relay->received, at);
            return;
        }
    }
    add(&relay->waiting, (Signal){*event, .due_ns = es_now_ns() + TOGETHER_NS});
}

static void take_commands(EsRelay *relay, const struct es_signal_event *event)
{
    gboolean is_spent = cancel(relay, event->number);
    if (!is_spent || event->number < SIGRTMIN)
        add(&relay->received, (Signal){*event, .is_spent = is_spent});
}

static void pass_on(const EsRelay *relay, const struct es_signal_event *event)
{
    if (event->has_value)
        sigqueue(relay->command, event->number, (union sigval){.sival_ptr = (void *)event->value});
    else
        kill(relay->command, event->number);
}

/* Passes on what is due, and sets the timer for the rest. */
static gboolean pass_on_due(gpointer context)
{
    EsRelay *relay = context;
    guint64 now = es_now_ns();
    es_ring_drain(relay->ring);
    g_clear_handle_id(&relay->timer, g_source_remove);
    for (GList *at = relay->waiting.head, *next; at && !relay->timer; at = next) {
        const Signal *signal = at->data;
        next = at->next;
        if (relay->is_holding && es_signal_ends_tracing(signal->event.number))
            continue;
        if (signal->due_ns > now) {
            relay->timer =
                g_timeout_add((signal->due_ns - now) / ES_MILLISECOND + 1, pass_on_due, relay);
        } else {
            pass_on(relay, &signal->event);
            drop(&relay->waiting, at);
        }
    }
    return G_SOURCE_REMOVE;
}

static int on_event(void *context, void *data, size_t size)
{
    EsRelay *relay = context;
    const struct es_signal_event *event = data;
    const Signal *oldest;
    while ((oldest = g_queue_peek_head(&relay->received)) &&
           oldest->event.time_ns + TOGETHER_NS < event->time_ns)
        drop(&relay->received, relay->received.head);
    /* Passed on after the SIGCONT that undid it, such a signal would suspend the command again. */
    for (int number = 1; event->number == SIGCONT && number < SIGRTMIN; number++)
        if (es_signal_suspends(number))
            cancel(relay, number);
    if (event->is_for_command)
        take_commands(relay, event);
    else if (event->number != SIGSTOP) /* which is how a user pauses the tracer alone */
        take_ours(relay, event);
    if (relay->waiting.length && !relay->timer)
        relay->timer = g_timeout_add(0, pass_on_due, relay);
    return 0;
}

static gboolean start(EsRelay *relay, EsFollower *follower, GError **error)
{
    const char *what = "load the BPF program that watches signals";
    if (!(relay->bpf = relay_bpf__open()))
        return es_bpf_fail(errno, what, error);
    relay->bpf->rodata->command_pid = relay->command;
    relay->bpf->rodata->terminal_signals =
        1 << SIGHUP | 1 << SIGINT | 1 << SIGQUIT | 1 << SIGTSTP | 1 << SIGCONT | 1 << SIGWINCH;
    if (!es_follower_share_maps(follower, relay->bpf->obj, error))
        return FALSE;
    if (relay_bpf__load(relay->bpf) != 0 || relay_bpf__attach(relay->bpf) != 0)
        return es_bpf_fail(errno, what, error);
    /* The program has not seen what was caught before it was attached. */
    for (int number = 1; number < NSIG; number++)
        if (es_signal_was_caught(number))
            on_event(relay, &(struct es_signal_event){.number = number}, 0);
    relay->ring = es_ring_new(relay->bpf->maps.signals, on_event, relay, error);
    return relay->ring != NULL;
}

EsRelay *es_relay_new(EsFollower *follower, guint command, GError **error)
{
    g_autoptr(EsRelay) relay = g_new(EsRelay, 1);
    *relay = (EsRelay){.command = (pid_t)command, .is_holding = TRUE};
    return start(relay, follower, error) ? g_steal_pointer(&relay) : NULL;
}

void es_relay_stop_holding(EsRelay *relay)
{
    relay->is_holding = FALSE;
    pass_on_due(relay);
}

void es_relay_flush(EsRelay *relay)
{
    es_relay_stop_holding(relay);
    if (relay->waiting.length) {
        g_usleep(TOGETHER_NS / 1000);
        pass_on_due(relay);
    }
}

void es_relay_free(EsRelay *relay)
{
    g_clear_handle_id(&relay->timer, g_source_remove);
    g_clear_pointer(&relay->ring, es_ring_free);
    relay_bpf__destroy(relay->bpf);
    g_queue_clear_full(&relay->waiting, g_free);
    g_queue_clear_full(&relay->received, g_free);
    g_free(relay);
}
