/* Puts each lane's events in order. The same ones can come twice, read from the process and then
 * sent by it, and some can be dropped. Their numbers tell both. */
#pragma once

#include "sources/probes/maps.h"

/* Events of one lane of one process, in order. */
typedef struct {
    guint64 process; /* its id */
    guint lane;
    gboolean follows_gap; /* some were lost before these; they are counted in the recording */
    const struct evalsnoop_event *events;
    gsize count;
} EsEvents;

typedef struct {
    void (*take)(const EsEvents *events, void *context);
    void (*ended)(guint64 process, void *context);
} EsTimelineHandlers;

typedef struct EsTimeline EsTimeline;

EsTimeline *es_timeline_new(EsRecording *losses, EsKernel *kernel,
                            const EsTimelineHandlers *handlers, void *context);
void es_timeline_free(EsTimeline *timeline);

void es_timeline_add(EsTimeline *timeline, const struct es_lane_key *lane,
                     const struct evalsnoop_event *events, gsize count);

/* Forgets the process's numbers. All its notices must have been taken, and none may be taken later:
 * a process that lives on sends what we have read from it whenever it wakes. */
void es_timeline_end(EsTimeline *timeline, guint64 process);
