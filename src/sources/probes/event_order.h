/* Passes on each lane's events in order, each once. The same ones can come twice, read from the
 * process and then flushed by it, and some can be dropped. Their numbers reveal both. */
#pragma once

#include "sources/probes/maps.h"

/* Events of one lane of one process, in order. */
typedef struct {
    guint64 process; /* its id */
    guint lane;
    gboolean follows_gap; /* some were lost before these; they are counted in the recording */
    const struct evalsnoop_event *events;
    gsize count;
} EsRawEvents;

typedef void (*EsEventsHandler)(const EsRawEvents *events, void *context);
typedef void (*EsEndHandler)(guint64 process, void *context);

typedef struct EsEventOrder EsEventOrder;

/* Missing events are counted in whichever recording `*losses` is at the time. */
EsEventOrder *es_event_order_new(EsRecording *const *losses, EsMaps *maps, EsEventsHandler take,
                                 EsEndHandler ended, void *context);
void es_event_order_free(EsEventOrder *order);

void es_event_order_add(EsEventOrder *order, const struct es_lane_key *lane,
                        const struct evalsnoop_event *events, gsize count);

/* Counts the events that were dropped after the last that arrived, and forgets the process. All its
 * forwarded events must have been added, and none may be added later: a process that lives on
 * flushes again what the loader has already read from it. */
void es_event_order_end(EsEventOrder *order, guint64 process);
