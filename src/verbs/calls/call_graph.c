#include "verbs/calls/call_graph.h"

#include "recording/numbering.h"

/* A caller may have no row, as when -f left it out. Then it gets an empty one. */
static const EsCell *function_row(EsTable *functions, const EsCell *function)
{
    EsCell row[ES_MAX_COLUMNS] = {
        [ES_FUNCTION_NAME] = function[ES_CALL_NAME],
        [ES_FUNCTION_FILE] = function[ES_CALL_FILE],
        [ES_FUNCTION_LINE] = function[ES_CALL_LINE],
    };
    es_table_add(functions, row);
    return es_table_find(functions, row);
}

static EsCallNode *node_of(EsCallGraph *graph, EsNumbering *numbering, const EsCell *row)
{
    guint number = es_number(numbering, row);
    if (number > graph->nodes->len)
        g_array_append_vals(graph->nodes, &(EsCallNode){row, g_ptr_array_new(), g_ptr_array_new()},
                            1);
    return &g_array_index(graph->nodes, EsCallNode, number - 1);
}

EsCallGraph es_call_graph_of(const EsRecording *recording)
{
    EsCallGraph graph = {
        es_table_of_all_processes(recording->tables->pdata[ES_FUNCTIONS_TABLE]),
        es_table_of_all_processes(recording->tables->pdata[ES_EDGES_TABLE]),
        g_array_new(FALSE, FALSE, sizeof(EsCallNode)),
        es_calls_are_timed(recording),
    };
    g_auto(EsNumbering) numbering = es_numbering_new();
    g_autoptr(GPtrArray) functions = es_table_sorted(
        graph.functions, graph.is_timed ? ES_FUNCTION_CUMULATIVE : ES_FUNCTION_CALLS);
    for (guint i = 0; i < functions->len; i++) {
        const EsCell *row = functions->pdata[i];
        if (row[ES_FUNCTION_CALLS].number)
            node_of(&graph, &numbering, row);
    }
    g_autoptr(GPtrArray) edges = es_table_sorted(graph.edges, es_table_schema(graph.edges)->rank);
    for (guint i = 0; i < edges->len; i++) {
        EsCell *edge = edges->pdata[i];
        if (!edge[ES_EDGE_CALLS].number || !*edge[ES_EDGE_CALLER_NAME].text)
            continue;
        const EsCell *caller = function_row(graph.functions, &edge[ES_EDGE_CALLER_NAME]);
        const EsCell *callee = function_row(graph.functions, &edge[ES_EDGE_NAME]);
        g_ptr_array_add(node_of(&graph, &numbering, caller)->callees, edge);
        g_ptr_array_add(node_of(&graph, &numbering, callee)->callers, edge);
    }
    return graph;
}

void es_call_graph_clear(EsCallGraph *graph)
{
    for (guint i = 0; i < graph->nodes->len; i++) {
        g_ptr_array_unref(g_array_index(graph->nodes, EsCallNode, i).callers);
        g_ptr_array_unref(g_array_index(graph->nodes, EsCallNode, i).callees);
    }
    g_array_unref(graph->nodes);
    es_table_free(graph->edges);
    es_table_free(graph->functions);
}

gboolean es_has_call_graph(const EsSchema *schema)
{
    return schema == &es_edges_schema || schema == &es_untimed_edges_schema;
}
