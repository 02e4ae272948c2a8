#include "open_calls.h"

#include "../core/adapter.h"
#include "../core/names.h"
#include "slowest.h"

struct call evalsnoop_no_call = {.node.key = &evalsnoop_no_call, .is_filed = true};

void evalsnoop_file_calls(struct share *share)
{
    const struct call *base = share->base;
    uint32_t depth = base->depth;
    for (const struct call *call = share->top; call != base; call = call->parent)
        depth++;
    for (struct call *call = share->top; call != base; call = call->parent) {
        if (!call->is_filed)
            file_call(share, call);
        call->is_quick = false;
        call->slice_began = in_ns(share, call->slice_began);
        call->running = true;
        call->left_at = call->away = 0;
        call->root = base->root;
        call->stack = base->stack;
        call->depth = depth--;
    }
    if (base->stack)
        base->stack->top = share->top;
    share->base = share->top;
}

void evalsnoop_open_details(const struct share *share, struct call *call)
{
    if (!(share->features & DETAIL_FEATURES))
        return;
    struct details *details = details_of(call);
    details->delays = (struct evalsnoop_delays){0, 0};
    details->baseline = evalsnoop_thread.delays;
    details->yielded_at = details->position = details->line = details->await_count = 0;
    details->is_label_own = details->is_label_read = false;
    details->label.size = details->label.characters = 0;
    if (share->features & EVALSNOOP_FEATURE_LABELS)
        details->context = evalsnoop_adapter->current_context();
}

/* The thread's latest switch must be the one that brought it back, so that is when the time away
 * ended. */
void evalsnoop_come_back(const struct share *share, struct call *call)
{
    uint64_t away = minus(evalsnoop_thread.switched_at[slot_of(share)], call->left_at);
    call->away += away;
    call->left_at = 0;
    if (away && ranks(share))
        evalsnoop_slowest_back(call, away);
}

struct call *evalsnoop_running_call(struct share *share, const void *frame)
{
    const void *code = evalsnoop_adapter->code_of(frame);
    struct known *function = !code || evalsnoop_ignores(code) ? NULL : know(share, code, true);
    if (!function || !function->selected)
        return NULL;
    file_calls(share);
    struct call *call = (struct call *)table_find(&share->calls, frame);
    if (!call && (call = open_call(share, frame, function, true))) {
        evalsnoop_open_details(share, call);
        begin_slice(share, call, NULL, NULL, unknown_outers);
    }
    return call;
}

bool evalsnoop_adopt_frame(const void *frame)
{
    bool is_selected = false;
    FOR_EACH_TIMING (share)
        is_selected |= evalsnoop_running_call(share, frame) != NULL;
    return is_selected;
}

void evalsnoop_lose_event(void)
{
    FOR_EACH_TIMING (share)
        count_no_memory(share);
}
