#include "labels.h"

#include <string.h>

#include "../core/adapter.h"
#include "events.h"

/* The end of a call can be noticed when its thread is in another request's context. */
void evalsnoop_settle_label(const struct share *share, struct call *call)
{
    if (!(share->features & EVALSNOOP_FEATURE_LABELS))
        return;
    struct details *details = details_of(call);
    if (!details->is_label_read && details->context == evalsnoop_adapter->current_context())
        evalsnoop_adapter->read_label(share->slot.variable, NULL, &details->label);
    details->is_label_read = true;
}

void evalsnoop_send_label(struct share *share, struct call *call, uint64_t now)
{
    evalsnoop_settle_label(share, call);
    evalsnoop_add_text(share, (struct evalsnoop_event){.kind = EVALSNOOP_EVENT_LABEL, .time = now},
                       &details_of(call)->label);
}

static void label_running_calls(struct share *share, const struct evalsnoop_label *label)
{
    const void *context = evalsnoop_adapter->current_context();
    for (const void *frame = evalsnoop_adapter->current_frame(); frame;
         frame = evalsnoop_adapter->caller_of(frame)) {
        struct call *call = (struct call *)table_find(&share->calls, frame);
        struct details *details = call ? details_of(call) : NULL;
        if (!details || details->is_label_own || details->context != context)
            continue;
        memcpy(&details->label, label, offsetof(struct evalsnoop_label, text) + label->size);
        details->is_label_own = details->is_label_read = true;
    }
}

void evalsnoop_variable_set(const void *variable)
{
    FOR_EACH_TIMING (share) {
        struct evalsnoop_label label;
        label.size = label.characters = 0;
        if (share->features & EVALSNOOP_FEATURE_LABELS)
            evalsnoop_adapter->read_label(share->slot.variable, variable, &label);
        if (label.size)
            label_running_calls(share, &label);
    }
}
