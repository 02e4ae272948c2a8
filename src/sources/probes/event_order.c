#include "sources/probes/event_order.h"

struct EsEventOrder {
    EsRecording *const *losses;
    EsMaps *maps;
    EsEventsHandler take;
    EsEndHandler ended;
    void *context;
    GHashTable *expected; /* &process -> a GArray of the next number in each lane */
};

EsEventOrder *es_event_order_new(EsRecording *const *losses, EsMaps *maps, EsEventsHandler take,
                                 EsEndHandler ended, void *context)
{
    EsEventOrder *order = g_new(EsEventOrder, 1);
    *order = (EsEventOrder){
        losses,
        maps,
        take,
        ended,
        context,
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref)};
    return order;
}

void es_event_order_free(EsEventOrder *order)
{
    g_hash_table_unref(order->expected);
    g_free(order);
}

static guint64 *next_of(EsEventOrder *order, guint64 process, guint lane)
{
    GArray *next = g_hash_table_lookup(order->expected, &process);
    if (!next) {
        next = g_array_new(FALSE, TRUE, sizeof(guint64));
        g_hash_table_insert(order->expected, g_memdup2(&process, sizeof process), next);
    }
    lane %= ES_MAX_LANES;
    if (lane >= next->len)
        g_array_set_size(next, lane + 1);
    return &g_array_index(next, guint64, lane);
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
    es_recording_lose(*order->losses, ES_LOSS_EVENTS, missing);
    order->take(&(EsRawEvents){lane->process, lane->lane, missing != 0, events, count},
                order->context);
}

void es_event_order_end(EsEventOrder *order, guint64 process)
{
    guint lane;
    for (guint64 end; es_maps_take_drop(order->maps, process, &lane, &end);)
        es_recording_lose(*order->losses, ES_LOSS_EVENTS,
                          end - MIN(end, *next_of(order, process, lane)));
    g_hash_table_remove(order->expected, &process);
    order->ended(process, order->context);
}
