/* Any call may turn out to be slow, so each keeps account of its time, at the cost of a few stores.
 * A thread sums its waits for the GIL and its collections, and a slice is charged what those sums
 * have grown by. Time between slices is charged to the line at which the call stopped.
 *
 * Each function has a ranking of its longest latencies. A call is sent as soon as it gets into
 * that, so nothing is lost if the process is killed, and the loader drops those that are beaten
 * later. Of n calls in random order, about log n are sent for each place. Rankings start anew when
 * a loader has collected, so that each interval has its own slowest calls. */
#include "slowest.h"

#include "../core/adapter.h"
#include "events.h"
#include "labels.h"

/* It is in its share's `rankings`, under the id of its function. */
struct ranking {
    struct node node;
    uint64_t round;
    uint64_t count;
    uint64_t latencies[]; /* the longest first */
};

bool evalsnoop_slowest_init(struct share *share)
{
    return evalsnoop_table_init(&share->rankings,
                                sizeof(struct ranking) + share->slot.slowest * sizeof(uint64_t));
}

/* Keeping account */

static void add_growth(struct evalsnoop_delays *sum, const struct evalsnoop_delays *later,
                       const struct evalsnoop_delays *earlier)
{
    sum->gil_ns += minus(later->gil_ns, earlier->gil_ns);
    sum->gc_ns += minus(later->gc_ns, earlier->gc_ns);
}

/* Finding a line takes a search, and a loop stops at the same place again and again. */
static void note_line(struct call *call)
{
    struct details *details = details_of(call);
    uintptr_t position = evalsnoop_adapter->position_of(call->node.key);
    if (!position || position != details->position)
        details->line = evalsnoop_adapter->line_of(call->node.key);
    details->position = position;
}

/* The loader shows the time that finds no entry as that of no line. */
static void charge_await(struct details *details, uint64_t ns)
{
    uint32_t i = 0;
    while (i < details->await_count && details->awaits[i].line != details->line)
        i++;
    if (i == AWAIT_LINES)
        return;
    if (i == details->await_count)
        details->awaits[details->await_count++] = (struct await){.line = details->line};
    details->awaits[i].count += details->awaits[i].count != UINT32_MAX;
    details->awaits[i].ns += ns;
}

void evalsnoop_slowest_yield(struct call *call, uint64_t now)
{
    struct details *details = details_of(call);
    if (details->yielded_at)
        return;
    add_growth(&details->delays, &evalsnoop_thread.delays, &details->baseline);
    details->yielded_at = now;
    /* If the yield is noticed late, the frame may be gone. */
    if (evalsnoop_adapter->current_frame() == call->node.key)
        note_line(call);
    else
        details->position = details->line = 0;
}

void evalsnoop_slowest_resume(struct call *call)
{
    struct details *details = details_of(call);
    if (details->yielded_at && !details->line)
        note_line(call);
    if (details->yielded_at)
        charge_await(details, minus(call->slice_began, details->yielded_at));
    details->yielded_at = 0;
    details->baseline = evalsnoop_thread.delays;
}

void evalsnoop_slowest_leave(struct call *call)
{
    details_of(call)->on_leaving = evalsnoop_thread.delays;
    for (; call; call = call->parent)
        note_line(call);
}

/* What delayed the thread in other greenlets is part of the time away. */
void evalsnoop_slowest_back(struct call *call, uint64_t away)
{
    const struct evalsnoop_delays *on_leaving = &details_of(call)->on_leaving;
    for (; call; call = call->parent) {
        charge_await(details_of(call), away);
        add_growth(&details_of(call)->baseline, &evalsnoop_thread.delays_at_switch, on_leaving);
    }
}

/* Ranking */

/* Enters the latency, and returns whether it has got a place. */
static bool rank(struct share *share, uint64_t id, uint64_t latency)
{
    const void *key = (const void *)(uintptr_t)id;
    uint64_t round = LOAD(evalsnoop_control.round), places = share->slot.slowest;
    struct ranking *ranking = (struct ranking *)table_find(&share->rankings, key);
    if (EVALSNOOP_UNLIKELY(!ranking || ranking->round != round)) {
        if (!ranking && !(ranking = (struct ranking *)table_add(&share->rankings, key)))
            return true;
        ranking->round = round;
        ranking->count = 0;
    }
    if (ranking->count == places && latency <= ranking->latencies[places - 1])
        return false;
    ranking->count += ranking->count < places;
    uint64_t place = ranking->count - 1;
    for (; place && ranking->latencies[place - 1] < latency; place--)
        ranking->latencies[place] = ranking->latencies[place - 1];
    ranking->latencies[place] = latency;
    return true;
}

/* Delays are timed by another clock than calls, so they can come out a little too long. */
static uint64_t take_from(uint64_t *rest, uint64_t ns)
{
    uint64_t taken = ns < *rest ? ns : *rest;
    *rest -= taken;
    return taken;
}

static __attribute__((noinline)) void send_call(struct share *share, struct call *call,
                                                uint64_t now, uint64_t running, uint16_t flags)
{
    struct details *details = details_of(call);
    if (details->yielded_at)
        charge_await(details, minus(now, details->yielded_at));
    else
        add_growth(&details->delays, &evalsnoop_thread.delays, &details->baseline);
    uint64_t gil_ns = take_from(&running, details->delays.gil_ns);
    uint64_t gc_ns = take_from(&running, details->delays.gc_ns);
    if (share->features & EVALSNOOP_FEATURE_LABELS)
        evalsnoop_send_label(share, call, now);
    add_event(share, &(struct evalsnoop_event){.kind = EVALSNOOP_EVENT_SLOW_CALL,
                                               .flags = flags,
                                               .time = now,
                                               .began = call->began,
                                               .id = call->function->id,
                                               .call = running,
                                               .depth = 1 + offers_gil() + details->await_count});
    add_event(share, &(struct evalsnoop_event){
                         .kind = EVALSNOOP_EVENT_SLOW_GC, .time = now, .call = gc_ns});
    if (offers_gil())
        add_event(share, &(struct evalsnoop_event){
                             .kind = EVALSNOOP_EVENT_SLOW_GIL, .time = now, .call = gil_ns});
    for (const struct await *at = details->awaits; at < details->awaits + details->await_count;
         at++)
        add_event(share, &(struct evalsnoop_event){.kind = EVALSNOOP_EVENT_SLOW_AWAIT,
                                                   .time = now,
                                                   .line = at->line,
                                                   .id = at->count,
                                                   .call = at->ns});
}

void evalsnoop_slowest_end(struct share *share, struct call *call, uint64_t now, uint64_t running,
                           uint16_t flags)
{
    if (EVALSNOOP_UNLIKELY(rank(share, call->function->id, minus(now, call->began))))
        send_call(share, call, now, running, flags);
}
