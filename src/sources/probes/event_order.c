#include "sources/probes/event_order.h"

typedef struct {
    guint64 process;
    GArray *next; /* for each lane, the number that its next event should have */
} Numbering;

struct EsTimeline {
    EsRecording *losses;
    EsKernel *kernel;
    const EsTimelineHandlers *handlers;
    void *context;
    GHashTable *numberings;
};

static void numbering_free(gpointer numbering)
{
    g_array_unref(((Numbering *)numbering)->next);
    g_free(numbering);
}

EsTimeline *es_timeline_new(EsRecording *losses, EsKernel *kernel,
                            const EsTimelineHandlers *handlers, void *context)
{
    EsTimeline *timeline = g_new(EsTimeline, 1);
    *timeline =
        (EsTimeline){losses, kernel, handlers, context,
                     g_hash_table_new_full(g_int64_hash, g_int64_equal, numbering_free, NULL)};
    return timeline;
}

void es_timeline_free(EsTimeline *timeline)
{
    g_hash_table_unref(timeline->numberings);
    g_free(timeline);
}

static guint64 *next_of(EsTimeline *timeline, guint64 process, guint lane)
{
    Numbering *numbering = g_hash_table_lookup(timeline->numberings, &process);
    if (!numbering) {
        numbering = g_new(Numbering, 1);
        *numbering = (Numbering){process, g_array_new(FALSE, TRUE, sizeof(guint64))};
        g_hash_table_add(timeline->numberings, numbering);
    }
    lane %= ES_MAX_LANES;
    if (lane >= numbering->next->len)
        g_array_set_size(numbering->next, lane + 1);
    return &g_array_index(numbering->next, guint64, lane);
}

void es_timeline_add(EsTimeline *timeline, const struct es_lane_key *lane,
                     const struct evalsnoop_event *events, gsize count)
{
    guint64 *next = next_of(timeline, lane->process, lane->lane);
    for (; count && events->number < *next; count--)
        events++;
    if (!count)
        return;
    guint64 missing = events->number - *next;
    *next = events->number + count;
    es_recording_lose(timeline->losses, ES_LOSS_EVENTS, missing);
    timeline->handlers->take(&(EsEvents){lane->process, lane->lane, missing != 0, events, count},
                             timeline->context);
}

void es_timeline_end(EsTimeline *timeline, guint64 process)
{
    guint lane;
    for (guint64 end; es_kernel_take_drop(timeline->kernel, process, &lane, &end);)
        es_recording_lose(timeline->losses, ES_LOSS_EVENTS,
                          end - MIN(end, *next_of(timeline, process, lane)));
    g_hash_table_remove(timeline->numberings, &process);
    timeline->handlers->ended(process, timeline->context);
}
