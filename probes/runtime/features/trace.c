/* The events of a trace: one for each thing that happens in a call of a selected function. Unlike
 * records, they are not summed. */
#include "trace.h"

#include "../core/adapter.h"
#include "../core/names.h"
#include "events.h"
#include "labels.h"
#include "per_event.h"

enum {
    /* A call's number has its lane's from this bit up. It must stay exact in the doubles of a JSON
     * reader. */
    LANE_SHIFT = 40,
    TASK_BITS = 30,
};

/* A function's module is named under the id that follows the function's own. */
static void send_module(struct share *share, struct call *call)
{
    struct evalsnoop_name *name = &share->lane->name;
    evalsnoop_compose(name, &(struct evalsnoop_description){
                                .name = evalsnoop_adapter->module_of(call->node.key)});
    name->id = call->function->id + 1;
    evalsnoop_send_once(share, name);
    call->function->module_sent = true;
}

static void number_call(struct share *share, struct call *call, uint64_t now)
{
    if (call->number)
        return;
    call->number = (uint64_t)share->lane->view.number << LANE_SHIFT | ++share->next_call;
    call->began = now;
    call->c_function = 0;
    if (!call->function->module_sent)
        send_module(share, call);
}

/* The id of the calling thread's task or greenlet, or 0. Its name is sent if the last event was in
 * another. The name is part of the id, since a task's address is soon used again. */
static uint32_t current_task(struct share *share, const void *entering, uint64_t now)
{
    uint64_t switches = evalsnoop_adapter->count_switches();
    if (share->task.thread == evalsnoop_thread.id && share->task.switches == switches)
        return share->task.id;
    struct evalsnoop_label *name = &share->task_name;
    bool may_change = false;
    name->size = name->characters = 0;
    uint64_t address = ADDRESS(evalsnoop_adapter->current_task(entering, name, &may_change));
    uint64_t hash = evalsnoop_hash(address * GOLDEN_RATIO, name->text, name->size) * GOLDEN_RATIO;
    uint32_t id = address ? (uint32_t)(hash >> (64 - TASK_BITS)) | 1 : 0;
    if (id && id != share->task.id)
        evalsnoop_add_text(
            share,
            (struct evalsnoop_event){.kind = EVALSNOOP_EVENT_TASK_NAME, .time = now, .task = id},
            name);
    share->task.thread = may_change ? 0 : evalsnoop_thread.id;
    share->task.switches = switches;
    return share->task.id = id;
}

/* A generator or a coroutine can be closed from anywhere, and its end can be noticed late. */
static bool is_in_current_task(const struct call *call, const struct evalsnoop_event *event)
{
    return event->kind != EVALSNOOP_EVENT_RETURN || !call->function->flags ||
           evalsnoop_adapter->current_frame() == call->node.key;
}

/* Fills in what all events of a call have in common. */
static void emit(struct share *share, struct call *call, struct evalsnoop_event event)
{
    if (share->features & EVALSNOOP_FEATURE_TRACE_TASKS && is_in_current_task(call, &event))
        event.task = current_task(share, event.kind == EVALSNOOP_EVENT_CALL ? call->node.key : NULL,
                                  event.time);
    event.call = call->number;
    event.depth = call->depth;
    event.flags |= call->function->flags | (call->inherited ? EVALSNOOP_EVENT_INHERITED : 0);
    if (event.kind != EVALSNOOP_EVENT_USAGE)
        event.began = call->began;
    if (share->features & EVALSNOOP_FEATURE_LABELS &&
        (event.kind == EVALSNOOP_EVENT_YIELD || event.kind == EVALSNOOP_EVENT_RETURN))
        evalsnoop_send_label(share, call, event.time);
    add_event(share, &event);
}

static void end_c_call(struct share *share, struct call *call, uint16_t flags)
{
    if (call->c_function)
        emit(share, call,
             (struct evalsnoop_event){.kind = EVALSNOOP_EVENT_C_RETURN,
                                      .flags = flags,
                                      .time = now_ns(share),
                                      .id = call->c_function});
    call->c_function = 0;
}

void evalsnoop_trace_call(struct share *share, struct call *call, enum evalsnoop_event_kind kind,
                          uint16_t flags, uint64_t now)
{
    number_call(share, call, now);
    uint64_t threshold = share->slot.slower_than_ns;
    if (threshold && (kind != EVALSNOOP_EVENT_RETURN || minus(now, call->began) < threshold))
        return;
    if (share->features & EVALSNOOP_FEATURE_TRACE_USAGE &&
        (kind == EVALSNOOP_EVENT_CALL || kind == EVALSNOOP_EVENT_RETURN)) {
        uint64_t cpu_ns, resident_bytes;
        evalsnoop_usage(&cpu_ns, &resident_bytes);
        emit(
            share, call,
            (struct evalsnoop_event){
                .kind = EVALSNOOP_EVENT_USAGE, .time = now, .id = cpu_ns, .began = resident_bytes});
    }
    emit(share, call,
         (struct evalsnoop_event){
             .kind = kind, .flags = flags, .time = now, .id = call->function->id});
}

/* The frame's call, if this tracer wants any of `features` for it. */
static struct call *watched_call(struct share *share, const void *frame, uint64_t features)
{
    if (!(share->features & features))
        return NULL;
    struct call *call = evalsnoop_running_call(share, frame);
    if (call && !call->number)
        number_call(share, call, now_ns(share));
    return call;
}

bool evalsnoop_trace_step(const void *frame, const void *code, uint32_t line)
{
    const uint64_t features = EVALSNOOP_FEATURE_TRACE_LINES | EVALSNOOP_FEATURE_TRACE_C_CALLS;
    bool wanted = false;
    FOR_EACH_TIMING (share) {
        const struct known *function = share->features & features ? know(share, code, true) : NULL;
        if (!function || !function->selected)
            continue;
        wanted = true;
        /* Only the start of a line may open a call. Before its first line, a frame that has no call
         * may simply not have reached its entry hook yet. */
        struct call *call = line ? watched_call(share, frame, features)
                                 : (struct call *)table_find(&share->calls, frame);
        if (!call || !call->number)
            continue;
        end_c_call(share, call, 0);
        if (line && share->features & EVALSNOOP_FEATURE_TRACE_LINES)
            emit(share, call,
                 (struct evalsnoop_event){.kind = EVALSNOOP_EVENT_LINE,
                                          .time = now_ns(share),
                                          .id = call->function->id,
                                          .line = line});
    }
    return wanted;
}

void evalsnoop_c_call(const void *frame, const struct evalsnoop_description *function)
{
    FOR_EACH_TIMING (share) {
        struct call *call = watched_call(share, frame, EVALSNOOP_FEATURE_TRACE_C_CALLS);
        if (!call)
            continue;
        evalsnoop_compose(&share->lane->name, function);
        call->c_function = evalsnoop_send_once(share, &share->lane->name);
        emit(share, call,
             (struct evalsnoop_event){
                 .kind = EVALSNOOP_EVENT_C_CALL, .time = now_ns(share), .id = call->c_function});
    }
}

void evalsnoop_raise(const void *frame, const void *code, const void *type)
{
    if (is_probed())
        evalsnoop_fire_exception(frame, code, type);
    FOR_EACH_TIMING (share) {
        struct call *call = watched_call(
            share, frame, EVALSNOOP_FEATURE_TRACE_EXCEPTIONS | EVALSNOOP_FEATURE_TRACE_C_CALLS);
        if (!call)
            continue;
        end_c_call(share, call, EVALSNOOP_EVENT_RAISED);
        const struct known *known =
            share->features & EVALSNOOP_FEATURE_TRACE_EXCEPTIONS ? know(share, type, false) : NULL;
        if (known)
            emit(share, call,
                 (struct evalsnoop_event){.kind = EVALSNOOP_EVENT_EXCEPTION,
                                          .time = now_ns(share),
                                          .id = known->id,
                                          .line = evalsnoop_adapter->line_of(frame)});
    }
}
