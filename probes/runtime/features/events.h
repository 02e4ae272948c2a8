/* Adding events. They collect in the share's array, which is sent when it is full and at each
 * flush. */
#pragma once

#include "../core/batch.h"

#pragma GCC visibility push(hidden)

/* Gives the event its number and its thread. */
static inline void add_event(struct share *share, struct evalsnoop_event *event)
{
    if (share->view->event_count == EVALSNOOP_BATCH_EVENTS) {
        begin_moving(share->lane);
        evalsnoop_send_events(share);
        end_moving(share->lane);
    }
    event->number = share->next_event++;
    event->thread = evalsnoop_thread.id;
    share->events[share->view->event_count] = *event;
    STORE(share->view->event_count, share->view->event_count + 1);
}

/* Adds a copy of `event` for each piece of the text. Such texts do not go as names do, because a
 * service makes new ones without end, and a tracer keeps every name. */
void evalsnoop_add_text(struct share *share, struct evalsnoop_event event,
                        const struct evalsnoop_label *text);

#pragma GCC visibility pop
