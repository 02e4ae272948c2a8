#include "sources/probes/event_order.h"

typedef struct {
    guint64 process;
    GArray *next; /* for each lane, the number that its next event should have */
} Numbering;

struct EsEventOrder {
    EsRecording *losses;
    EsMaps *maps;
    const EsEventHandlers *handlers;
    void *context;
    GHashTable *numberings;
};

static void numbering_free(gpointer numbering)
{
    g_array_unref(((Numbering *)numbering)->next);
    g_free(numbering);
}

EsEventOrder *es_event_order_new(EsRecording *losses, EsMaps *maps, const EsEventHandlers *handlers,
                                 void *context)
{
    EsEventOrder *order = g_new(EsEventOrder, 1);
    *order =
        (EsEventOrder){losses, maps, handlers, context,
                       g_hash_table_new_full(g_int64_hash, g_int64_equal, numbering_free, NULL)};
    return order;
}

void es_event_order_free(EsEventOrder *order)
{
    g_hash_table_unref(order->numberings);
    g_free(order);
}

static guint64 *next_of(EsEventOrder *order, guint64 process, guint lane)
{
    Numbering *numbering = g_hash_table_lookup(order->numberings, &process);
    if (!numbering) {
        numbering = g_new(Numbering, 1);
        *numbering = (Numbering){process, g_array_new(FALSE, TRUE, sizeof(guint64))};
        g_hash_table_add(order->numberings, numbering);
    }
    lane %= ES_MAX_LANES;
    if (lane >= numbering->next->len)
        g_array_set_size(numbering->next, lane + 1);
    return &g_array_index(numbering->next, guint64, lane);
}

void es_event_order_add(EsEventOrder *order, const struct es_lane_key *lane,
                        const struct evalsnoop_event *events, gsize count)
{
    guint64 *next = next_of(order, lane->process, lane->lane);
    for (; count && events->number < *next; count--)
        events++;
    if (!count)
        return;
    guint64 missing = events->number - *next;
    *next = events->number + count;
    es_recording_lose(order->losses, ES_LOSS_EVENTS, missing);
    order->handlers->take(&(EsRawEvents){lane->process, lane->lane, missing != 0, events, count},
                          order->context);
}

void es_event_order_end(EsEventOrder *order, guint64 process)
{
    guint lane;
    for (guint64 end; es_maps_take_drop(order->maps, process, &lane, &end);)
        es_recording_lose(order->losses, ES_LOSS_EVENTS,
                          end - MIN(end, *next_of(order, process, lane)));
    g_hash_table_remove(order->numberings, &process);
    order->handlers->ended(process, order->context);
}
