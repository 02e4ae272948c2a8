/* The functions and edges of `calls` as one graph, with all processes together. */
#pragma once

#include "verbs/calls/calls.h"

typedef struct {
    const EsCell *row;
    GPtrArray *callers, *callees; /* rows of the edges table */
} EsCallNode;

typedef struct {
    EsTable *functions, *edges;
    GArray *nodes;     /* EsCallNode; each function that was called or is at the end of an edge */
    gboolean is_timed; /* if not, the rows end before their times */
} EsCallGraph;

/* Whether a recording with this table has a graph. */
gboolean es_has_call_graph(const EsSchema *schema);

EsCallGraph es_call_graph_of(const EsRecording *recording);
void es_call_graph_clear(EsCallGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsCallGraph, es_call_graph_clear)

/* A row names a function in three cells, from ES_FUNCTION_NAME, ES_EDGE_NAME or ES_EDGE_CALLER_NAME
 * on. These are their offsets. */
enum {
    ES_CALL_NAME,
    ES_CALL_FILE,
    ES_CALL_LINE,
};
