/* These are the strongly connected components of the graph of waits, by Kosaraju's algorithm: one
 * search orders the tasks by when it is done with them, and a second goes against the waits, from
 * the last of those. Neither recurses, since a chain of tasks can be of any length. */
#include "verbs/dump/cycles.h"

/* The edges of each task are a list. An edge is known by 1 + its index among the waits. */
typedef struct {
    const GArray *waits;
    gboolean is_reversed;
    guint *first; /* for each task: its first edge that has not been followed, or 0 */
    guint *next;  /* for each edge */
    gboolean *is_seen;
} Graph;

static Graph graph_new(guint count, const GArray *waits, gboolean is_reversed)
{
    Graph graph = {waits, is_reversed, g_new0(guint, count), g_new0(guint, waits->len + 1),
                   g_new0(gboolean, count)};
    for (guint edge = 1; edge <= waits->len; edge++) {
        const EsWait *wait = &g_array_index(waits, EsWait, edge - 1);
        guint from = is_reversed ? wait->awaited : wait->waiter;
        graph.next[edge] = graph.first[from];
        graph.first[from] = edge;
    }
    return graph;
}

static void graph_clear(Graph *graph)
{
    g_free(graph->first);
    g_free(graph->next);
    g_free(graph->is_seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)

/* Appends each new task that can be reached from `start`, after all that it leads to. */
static void search(Graph *graph, guint start, GArray *done)
{
    if (graph->is_seen[start])
        return;
    g_autoptr(GArray) path = g_array_append_val(g_array_new(FALSE, FALSE, sizeof start), start);
    graph->is_seen[start] = TRUE;
    while (path->len) {
        guint task = g_array_index(path, guint, path->len - 1), edge = graph->first[task];
        if (!edge) {
            g_array_append_val(done, task);
            g_array_set_size(path, path->len - 1);
            continue;
        }
        graph->first[task] = graph->next[edge];
        const EsWait *wait = &g_array_index(graph->waits, EsWait, edge - 1);
        guint to = graph->is_reversed ? wait->waiter : wait->awaited;
        if (!graph->is_seen[to])
            g_array_append_val(path, to);
        graph->is_seen[to] = TRUE;
    }
}

guint *es_number_cycles(guint count, const GArray *waits)
{
    g_auto(Graph) forward = graph_new(count, waits, FALSE);
    g_auto(Graph) backward = graph_new(count, waits, TRUE);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GArray) component = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint task = 0; task < count; task++)
        search(&forward, task, order);
    guint *cycles = g_new0(guint, count), found = 0;
    for (guint i = order->len; i--;) {
        search(&backward, g_array_index(order, guint, i), g_array_set_size(component, 0));
        found += component->len > 1;
        for (guint c = 0; component->len > 1 && c < component->len; c++)
            cycles[g_array_index(component, guint, c)] = found;
    }
    /* A task can wait for itself through gather(). */
    for (guint i = 0; i < waits->len; i++) {
        const EsWait *wait = &g_array_index(waits, EsWait, i);
        if (wait->waiter == wait->awaited && !cycles[wait->waiter])
            cycles[wait->waiter] = ++found;
    }
    return cycles;
}
