/* Who calls whom, from a table of stacks or from the edges of `calls`. This only computes; the
 * text is in export/text/callers.c. */
#pragma once

#include "export/view.h"

/* What a function cost: in all, or in the calls along one edge. Recursion counts once. */
typedef struct {
    const EsFrame *function;
    guint64 cumulative, self; /* in the graph's weight */
    guint64 count;            /* of calls, or of the samples behind `cumulative` */
} EsCost;

/* The edges are EsCosts, the heaviest first. Each names the function at the other end, and has the
 * figures of the callee under that caller. */
typedef struct {
    EsCost total;
    GPtrArray *callers, *callees;
    gboolean is_open; /* some of its calls were not seen whole, and are in none of its figures */
    guint64 busiest;  /* if there are no times: the most calls of any function that it leads to */
} EsGraphNode;

/* What the figures of a graph or a tree are. */
typedef struct {
    const EsColumn *weight;
    const EsColumn *count; /* NULL if there is none */
    gboolean is_of_calls;  /* and not of stacks */
    guint64 total;         /* of all functions' own parts */
    gboolean is_untimed;   /* it is of calls, and their number is also their weight */
} EsMeasure;

/* It refers to the recording's frames and texts, and must not outlive the next es_sweep(). */
typedef struct {
    EsMeasure measure;
    GPtrArray *nodes; /* the heaviest first */
    GHashTable *by_function, *edges;
} EsGraph;

gboolean es_has_edges(const EsSchema *schema);

/* Whether the table tells who called whom, by its stacks or by its edges. */
gboolean es_has_callers(const EsSchema *schema);

/* The graph of all processes together. The view chooses the table and the weight, and may be all
 * zero. With ES_PATH_LINES, the callers in stacks are told apart by the lines of their calls. */
EsGraph *es_graph_new(const EsRecording *recording, const EsView *view);
void es_graph_free(EsGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsGraph, es_graph_free)

/* The node of the function that an interned frame is in, or NULL. */
const EsGraphNode *es_graph_find(const EsGraph *graph, const EsFrame *frame);

/* The interned frame of the function whose name, file and first line are in these three cells. */
const EsFrame *es_function_in(const EsCell *cells);

/* The paths of the table of stacks that the view chooses, as es_paths_weighed() gives them. */
EsTable *es_measured_paths(const EsRecording *recording, const EsView *view, EsMeasure *measure);

/* For g_ptr_array_sort() of things that begin with an EsCost: the heaviest first. */
int es_compare_costs(gconstpointer a, gconstpointer b);
