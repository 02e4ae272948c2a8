#include "export/graph/graph.h"

#include "export/paths.h"

typedef struct {
    EsGraphNode node;
    const EsCell *latest_row; /* so that recursion counts once */
} Node;

/* One end's view of an edge. */
typedef struct Edge {
    EsCost cost;
    GPtrArray *list; /* the callers or the callees that it is one of */
    const EsCell *latest_row;
    struct Edge *twin; /* in a list of callers: the caller's view, which saves looking for it */
} Edge;

static guint edge_hash(gconstpointer data)
{
    const Edge *edge = data;
    const guint64 odd = G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return (guint)(((guintptr)edge->list * odd + (guintptr)edge->cost.function) * odd >> 32);
}

static gboolean edge_equal(gconstpointer a, gconstpointer b)
{
    const Edge *x = a, *y = b;
    return x->list == y->list && x->cost.function == y->cost.function;
}

static void node_free(gpointer node)
{
    g_ptr_array_unref(((EsGraphNode *)node)->callers);
    g_ptr_array_unref(((EsGraphNode *)node)->callees);
    g_free(node);
}

static Node *node_for(EsGraph *graph, const EsFrame *frame)
{
    const EsFrame *function = es_frame_function(frame);
    Node *node = g_hash_table_lookup(graph->by_function, function);
    if (!node) {
        node = g_memdup2(&(Node){{{function}, g_ptr_array_new(), g_ptr_array_new()}}, sizeof *node);
        g_hash_table_insert(graph->by_function, (gpointer)function, node);
        g_ptr_array_add(graph->nodes, node);
    }
    return node;
}

/* Adds the figures of `row` to `cost`. If the row comes here again, only its own part is added. */
static void charge(EsCost *cost, const EsCell **latest_row, const EsCell *row, EsCost amounts)
{
    cost->self += amounts.self;
    if (*latest_row == row)
        return;
    *latest_row = row;
    cost->cumulative += amounts.cumulative;
    cost->count += amounts.count;
}

static Edge *edge_for(EsGraph *graph, GPtrArray *list, const EsFrame *other)
{
    Edge wanted = {{other}, list}, *edge = g_hash_table_lookup(graph->edges, &wanted);
    if (!edge) {
        g_hash_table_add(graph->edges, edge = g_memdup2(&wanted, sizeof wanted));
        g_ptr_array_add(list, edge);
    }
    return edge;
}

static void charge_call(EsGraph *graph, const EsFrame *caller, Node *callee, const EsCell *row,
                        EsCost amounts)
{
    Edge *edge = edge_for(graph, callee->node.callers, caller);
    if (!edge->twin)
        edge->twin =
            edge_for(graph, node_for(graph, caller)->node.callees, callee->node.total.function);
    charge(&edge->cost, &edge->latest_row, row, amounts);
    charge(&edge->twin->cost, &edge->twin->latest_row, row, amounts);
}

EsTable *es_measured_paths(const EsRecording *recording, const EsView *view, EsMeasure *measure)
{
    const EsTable *table = es_path_table(recording, view);
    if (!es_has_stacks(es_table_schema(table))) {
        *measure = (EsMeasure){&es_paths_schema.columns[ES_PATH_AFTER]};
        return es_table_new(&es_paths_schema);
    }
    EsWeight weight = es_weight_choose(table, view->weight);
    guint samples = weight.about->samples;
    *measure = (EsMeasure){weight.about, .total = es_weight_total(table, weight)};
    if (samples && es_table_total(table, samples))
        measure->count = &es_table_schema(table)->columns[samples];
    return es_paths_weighed(table, view->details, weight);
}

static void add_stacks(EsGraph *graph, const EsRecording *recording, const EsView *view)
{
    g_autoptr(EsTable) paths = es_measured_paths(recording, view, &graph->measure);
    const GPtrArray *rows = es_table_rows(paths);
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        const EsStack *stack = row[ES_PATH_FRAMES].stack;
        EsCost amounts = {NULL, row[ES_PATH_AFTER].number, 0, row[ES_PATH_BEFORE].number};
        for (guint i = 0; i < stack->depth; i++) {
            Node *node = node_for(graph, stack->frames[i]);
            amounts.self = i + 1 == stack->depth ? amounts.cumulative : 0;
            charge(&node->node.total, &node->latest_row, row, amounts);
            if (i)
                charge_call(graph, stack->frames[i - 1], node, row, amounts);
        }
    }
}

const EsFrame *es_function_in(const EsCell *cells)
{
    guint32 line = (guint32)cells[2].number;
    return es_frame_intern(&(EsFrame){cells[0].text, cells[1].text, es_intern(""), line, line});
}

/* The table of functions and that of edges have the same names for their figures. */
static void add_calls(EsGraph *graph, const EsTable *table)
{
    const EsSchema *schema = es_table_schema(table);
    guint name = es_column_named(schema, "name"), caller = es_column_named(schema, "caller_name");
    guint calls = es_column_named(schema, "calls");
    gboolean is_untimed = !es_column_named(schema, "self_ns");
    guint cumulative = is_untimed ? calls : es_column_named(schema, "cumulative_ns");
    guint self = is_untimed ? calls : es_column_named(schema, "self_ns");
    guint open = es_column_named(schema, "open_at_start"); /* and at the end, in the next */
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        EsCost amounts = {NULL, row[cumulative].number, row[self].number, row[calls].number};
        Node *node = node_for(graph, es_function_in(&row[name]));
        if (!caller) {
            charge(&node->node.total, &node->latest_row, row, amounts);
            node->node.is_open |= row[open].number || row[open + 1].number;
        } else if (amounts.count && *row[caller].text) {
            charge_call(graph, es_function_in(&row[caller]), node, row, amounts);
        }
    }
    if (!caller)
        graph->measure = (EsMeasure){&schema->columns[cumulative], &schema->columns[calls], TRUE,
                                     es_table_total(table, self), is_untimed};
}

gboolean es_has_edges(const EsSchema *schema)
{
    return es_column_named(schema, "caller_name") != 0;
}

gboolean es_has_callers(const EsSchema *schema)
{
    return es_has_stacks(schema) || es_has_edges(schema);
}

int es_compare_costs(gconstpointer a, gconstpointer b)
{
    const EsCost *x = *(const EsCost *const *)a, *y = *(const EsCost *const *)b;
    if (x->cumulative != y->cumulative)
        return x->cumulative < y->cumulative ? 1 : -1;
    return es_frame_compare(x->function, y->function);
}

/* The nodes are in falling order, so the first to reach a caller is its busiest. */
static void find_busiest(const EsGraph *graph)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++) {
        guint64 calls = ((const EsGraphNode *)graph->nodes->pdata[i])->total.count;
        for (g_ptr_array_add(pending, graph->nodes->pdata[i]); pending->len;) {
            EsGraphNode *node = g_ptr_array_steal_index_fast(pending, pending->len - 1);
            if (node->busiest >= calls)
                continue;
            node->busiest = calls;
            for (guint c = 0; c < node->callers->len; c++) {
                const EsCost *edge = node->callers->pdata[c];
                g_ptr_array_add(pending, (gpointer)es_graph_find(graph, edge->function));
            }
        }
    }
}

EsGraph *es_graph_new(const EsRecording *recording, const EsView *view)
{
    EsGraph *graph = g_new0(EsGraph, 1);
    graph->nodes = g_ptr_array_new_with_free_func(node_free);
    graph->by_function = g_hash_table_new(NULL, NULL);
    graph->edges = g_hash_table_new_full(edge_hash, edge_equal, g_free, NULL);
    if (es_contents_have(recording->contents, es_has_edges)) {
        add_calls(graph, es_recording_table_named(recording, "functions"));
        add_calls(graph, es_recording_table_named(recording, "edges"));
    } else {
        add_stacks(graph, recording, view);
    }
    g_ptr_array_sort(graph->nodes, es_compare_costs);
    for (guint i = 0; i < graph->nodes->len; i++) {
        const EsGraphNode *node = graph->nodes->pdata[i];
        g_ptr_array_sort(node->callers, es_compare_costs);
        g_ptr_array_sort(node->callees, es_compare_costs);
    }
    if (graph->measure.is_untimed)
        find_busiest(graph);
    return graph;
}

void es_graph_free(EsGraph *graph)
{
    g_ptr_array_unref(graph->nodes);
    g_hash_table_unref(graph->by_function);
    g_hash_table_unref(graph->edges);
    g_free(graph);
}

const EsGraphNode *es_graph_find(const EsGraph *graph, const EsFrame *frame)
{
    return g_hash_table_lookup(graph->by_function, es_frame_function(frame));
}
