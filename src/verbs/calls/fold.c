/* --own for `calls`, which has edges and no stacks. The time of a library function can be given to
 * its callers in two cases:
 *
 * - It is *closed*: nothing under it is the user's own. Then the edge from each caller says how
 * much of its time, with all that it called, is that caller's.
 * - It has one *owner*: all its calls come from one function that stays, directly or through other
 *   functions with that owner. Then its own time is the owner's, and so are its callees.
 *
 * Any other library function calls back into the user's code for several callers. No edge says how
 * its time splits among those, so it stays. So does one whose callers are not all known.
 *
 * Under --no-time the same functions stay, and there is no time to give. */
#include "export/graph/authors.h"
#include "export/graph/graph.h"
#include "verbs/calls/call_graph.h"

enum {
    MOST_PASSES = 64, /* after these, whatever is in doubt stays */
};

typedef struct Function {
    const EsCell *row;
    GPtrArray *callers, *callees; /* Function */
    guint64 known_calls;          /* those that have an edge */
    gboolean is_closed, stays;
    struct Function *owner;
    guint64 gained; /* the time that is folded into it */
    gboolean has_callees_left;
} Function;

typedef struct {
    EsTable *functions;
    const GPtrArray *edges;
    GPtrArray *all; /* Function */
    GHashTable *by_row;
} Graph;

static void function_free(gpointer function)
{
    g_ptr_array_unref(((Function *)function)->callers);
    g_ptr_array_unref(((Function *)function)->callees);
    g_free(function);
}

/* `name` is the first of the three columns of `row` that name the function. */
static Function *function_at(const Graph *graph, const EsCell *row, guint name)
{
    EsCell key[ES_MAX_COLUMNS] = {row[ES_PROCESS_COLUMN], row[name + ES_CALL_NAME],
                                  row[name + ES_CALL_FILE], row[name + ES_CALL_LINE]};
    es_table_add(graph->functions, key);
    const EsCell *found = es_table_find(graph->functions, key);
    Function *function = g_hash_table_lookup(graph->by_row, found);
    if (!function) {
        function = g_new(Function, 1);
        *function = (Function){found, g_ptr_array_new(), g_ptr_array_new()};
        g_hash_table_insert(graph->by_row, (gpointer)found, function);
        g_ptr_array_add(graph->all, function);
    }
    return function;
}

static void link_functions(const Graph *graph)
{
    for (guint i = 0; i < es_table_size(graph->functions); i++)
        function_at(graph, es_table_rows(graph->functions)->pdata[i], ES_FUNCTION_NAME);
    for (guint i = 0; i < graph->edges->len; i++) {
        const EsCell *edge = graph->edges->pdata[i];
        Function *caller = function_at(graph, edge, ES_EDGE_CALLER_NAME);
        Function *callee = function_at(graph, edge, ES_EDGE_NAME);
        g_ptr_array_add(caller->callees, callee);
        g_ptr_array_add(callee->callers, caller);
        callee->known_calls += edge[ES_EDGE_CALLS].number;
    }
}

static void find_closed(const Graph *graph, EsAuthors *authors)
{
    g_autoptr(GPtrArray) opened = g_ptr_array_new();
    for (guint i = 0; i < graph->all->len; i++) {
        Function *function = graph->all->pdata[i];
        const EsCell *row = function->row;
        function->stays =
            es_author_of(authors, es_function_in(&row[ES_FUNCTION_NAME])) == ES_AUTHOR_OWN ||
            !function->known_calls || function->known_calls != row[ES_FUNCTION_CALLS].number ||
            row[ES_FUNCTION_OPEN_AT_START].number || row[ES_FUNCTION_OPEN_AT_END].number;
        if (!(function->is_closed = !function->stays))
            g_ptr_array_add(opened, function);
    }
    for (guint i = 0; i < opened->len; i++) {
        const GPtrArray *callers = ((const Function *)opened->pdata[i])->callers;
        for (guint c = 0; c < callers->len; c++) {
            Function *caller = callers->pdata[c];
            if (caller->is_closed)
                g_ptr_array_add(opened, caller);
            caller->is_closed = FALSE;
        }
    }
}

/* Hands each owner down to what it called. A function that two reach must stay. That makes it the
 * owner of its own callees, so this then returns FALSE, and has to be done again. */
static gboolean find_owners(const Graph *graph)
{
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    for (guint i = 0; i < graph->all->len; i++) {
        Function *function = graph->all->pdata[i];
        if ((function->owner = function->stays ? function : NULL))
            g_ptr_array_add(reached, function);
    }
    gboolean is_settled = TRUE;
    for (guint i = 0; i < reached->len; i++) {
        const Function *caller = reached->pdata[i];
        for (guint c = 0; c < caller->callees->len; c++) {
            Function *callee = caller->callees->pdata[c];
            if (callee->is_closed || callee->stays || callee->owner == caller->owner)
                continue;
            callee->stays = callee->owner != NULL;
            is_settled &= !callee->stays;
            if (!callee->owner) {
                callee->owner = caller->owner;
                g_ptr_array_add(reached, callee);
            }
        }
    }
    return is_settled;
}

static void settle_owners(const Graph *graph)
{
    gboolean is_settled = FALSE;
    for (guint pass = 0; pass < MOST_PASSES && !is_settled; pass++)
        is_settled = find_owners(graph);
    for (guint i = 0; i < graph->all->len; i++) {
        Function *function = graph->all->pdata[i];
        if (!function->is_closed && (!is_settled || !function->owner)) {
            function->stays = TRUE;
            function->owner = function;
        }
    }
}

/* The edges into closed functions add up to those functions' own time, except that a generator is
 * on one edge whoever resumes it. So that time is shared out by the edges, and the total is kept.
 */
static void share_out_closed(const Graph *graph, guint64 closed_time)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    double all = 0, so_far = 0;
    for (guint i = 0; i < graph->edges->len; i++) {
        EsCell *edge = graph->edges->pdata[i];
        Function *caller = function_at(graph, edge, ES_EDGE_CALLER_NAME);
        const Function *callee = function_at(graph, edge, ES_EDGE_NAME);
        if (callee->is_closed && !caller->is_closed) {
            g_ptr_array_add(entries, edge);
            all += (double)edge[ES_EDGE_CUMULATIVE].number;
        } else if (callee->stays) {
            caller->owner->has_callees_left = TRUE;
        }
    }
    for (guint64 i = 0, given = 0; i < entries->len; i++) {
        const EsCell *edge = entries->pdata[i];
        so_far += (double)edge[ES_EDGE_CUMULATIVE].number;
        guint64 due = so_far >= all
                          ? closed_time
                          : MIN((guint64)(so_far * ((double)closed_time / all)), closed_time);
        function_at(graph, edge, ES_EDGE_CALLER_NAME)->owner->gained += due - given;
        given = due;
    }
}

static EsTable *folded_functions(const Graph *graph)
{
    guint64 closed_time = 0;
    for (guint i = 0; i < graph->all->len; i++) {
        const Function *function = graph->all->pdata[i];
        if (function->is_closed)
            closed_time += function->row[ES_FUNCTION_SELF].number;
        else if (!function->stays)
            function->owner->gained += function->row[ES_FUNCTION_SELF].number;
    }
    share_out_closed(graph, closed_time);
    EsTable *folded = es_table_new(&es_functions_schema);
    for (guint i = 0; i < graph->all->len; i++) {
        const Function *function = graph->all->pdata[i];
        const EsCell *row = function->row;
        if (!function->stays)
            continue;
        es_table_add(folded, row);
        es_table_add(folded,
                     (EsCell[ES_MAX_COLUMNS]){row[0], row[1], row[2],
                                              row[3], [ES_FUNCTION_SELF] = {function->gained}});
    }
    return folded;
}

/* What a function gained may not be known for each of its callers. Its own part is then 0. */
static guint64 self_on_edge(const Function *callee, const EsCell *edge)
{
    if (!callee->gained)
        return edge[ES_EDGE_SELF].number;
    if (!callee->has_callees_left)
        return edge[ES_EDGE_RUNNING].number;
    return edge[ES_EDGE_CALLS].number == callee->row[ES_FUNCTION_CALLS].number
               ? callee->row[ES_FUNCTION_SELF].number + callee->gained
               : 0;
}

static EsTable *edges_from_owners(const Graph *graph, const EsSchema *schema, guint columns)
{
    EsTable *folded = es_table_new(schema);
    for (guint i = 0; i < graph->edges->len; i++) {
        EsCell edge[ES_EDGE_SELF + 1];
        memcpy(edge, graph->edges->pdata[i], columns * sizeof *edge);
        if (!function_at(graph, edge, ES_EDGE_NAME)->stays)
            continue;
        const Function *owner = function_at(graph, edge, ES_EDGE_CALLER_NAME)->owner;
        memcpy(&edge[ES_EDGE_CALLER_NAME], &owner->row[ES_FUNCTION_NAME], 3 * sizeof *edge);
        es_table_add(folded, edge);
    }
    return folded;
}

static EsTable *folded_edges(const Graph *graph)
{
    EsTable *folded = edges_from_owners(graph, &es_edges_schema, ES_EDGE_SELF + 1);
    for (guint i = 0; i < es_table_size(folded); i++) {
        EsCell *edge = es_table_rows(folded)->pdata[i];
        const Function *callee = function_at(graph, edge, ES_EDGE_NAME);
        edge[ES_EDGE_SELF].number = self_on_edge(callee, edge);
        /* Two edges that have become one may have been on one stack together. */
        if (callee->row[ES_FUNCTION_CUMULATIVE].number)
            edge[ES_EDGE_CUMULATIVE].number =
                MIN(edge[ES_EDGE_CUMULATIVE].number, callee->row[ES_FUNCTION_CUMULATIVE].number);
    }
    return folded;
}

static EsTable *untimed_functions(const Graph *graph)
{
    EsTable *staying = es_table_new(&es_untimed_functions_schema);
    for (guint i = 0; i < graph->all->len; i++) {
        const Function *function = graph->all->pdata[i];
        if (function->stays)
            es_table_add(staying, function->row);
    }
    return staying;
}

void es_calls_fold(EsRecording *recording, EsAuthors *authors)
{
    g_autoptr(EsTable) functions = recording->tables->pdata[ES_FUNCTIONS_TABLE];
    g_autoptr(EsTable) edges = recording->tables->pdata[ES_EDGES_TABLE];
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(function_free);
    g_autoptr(GHashTable) by_row = g_hash_table_new(NULL, NULL);
    Graph graph = {functions, es_table_rows(edges), all, by_row};
    link_functions(&graph);
    find_closed(&graph, authors);
    settle_owners(&graph);
    gboolean is_timed = es_calls_are_timed(recording);
    recording->tables->pdata[ES_FUNCTIONS_TABLE] =
        is_timed ? folded_functions(&graph) : untimed_functions(&graph);
    recording->tables->pdata[ES_EDGES_TABLE] =
        is_timed ? folded_edges(&graph)
                 : edges_from_owners(&graph, &es_untimed_edges_schema, ES_EDGE_PRIMITIVE_CALLS + 1);
}
