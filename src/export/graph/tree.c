/* The tree grows by its heaviest candidate first, and a branch's children are worked out only once
 * it is shown. So the cost follows what is shown, more than the size of the whole tree. */
#include "export/graph/tree.h"

#include "export/paths.h"

typedef struct {
    EsBranch branch;
    EsBranch *parent; /* NULL for a root */
    guint64 rank;
    guint serial;            /* keeps equals in order */
    GArray *tails;           /* of stacks: an EsStack and its row, for each that passes here */
    const EsGraphNode *node; /* of calls: the function whose callees are its children, or NULL */
} Candidate;

/* What is left of a path, below some branch. */
typedef struct {
    EsStack rest;
    const EsCell *row;
} Tail;

typedef struct {
    EsTree *tree;
    GSequence *queue; /* of Candidate */
    const EsGraph *graph;
    GHashTable *placed; /* the nodes of the graph whose callees have a place in the tree */
} Growth;

static void candidate_free(gpointer data)
{
    Candidate *candidate = data;
    g_clear_pointer(&candidate->tails, g_array_unref);
    g_clear_pointer(&candidate->branch.children, g_ptr_array_unref);
    g_free(candidate);
}

static Candidate *candidate_new(const Growth *growth, EsBranch *parent, EsCost cost)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){{cost}, parent, cost.cumulative, growth->tree->all->len};
    g_ptr_array_add(growth->tree->all, candidate);
    return candidate;
}

static int compare_candidates(gconstpointer a, gconstpointer b, gpointer unused)
{
    const Candidate *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? 1 : -1;
    return (x->serial > y->serial) - (x->serial < y->serial);
}

static void offer(const Growth *growth, Candidate *candidate)
{
    g_sequence_insert_sorted(growth->queue, candidate, compare_candidates, NULL);
}

/* Stacks */

/* Offers a child of `parent` for each frame that the tails begin with. */
static void split_tails(const Growth *growth, EsBranch *parent, const GArray *tails)
{
    g_autoptr(GHashTable) by_frame = g_hash_table_new(NULL, NULL);
    guint first = growth->tree->all->len;
    for (guint i = 0; i < tails->len; i++) {
        Tail tail = g_array_index(tails, Tail, i);
        const EsFrame *frame = *tail.rest.frames++;
        Candidate *child = g_hash_table_lookup(by_frame, frame);
        if (!child) {
            child = candidate_new(growth, parent, (EsCost){frame});
            child->tails = g_array_new(FALSE, FALSE, sizeof(Tail));
            g_hash_table_insert(by_frame, (gpointer)frame, child);
        }
        child->rank = child->branch.cost.cumulative += tail.row[ES_PATH_AFTER].number;
        child->branch.cost.count += tail.row[ES_PATH_BEFORE].number;
        if (--tail.rest.depth)
            g_array_append_val(child->tails, tail);
        else
            child->branch.cost.self += tail.row[ES_PATH_AFTER].number;
    }
    for (guint i = first; i < growth->tree->all->len; i++) {
        Candidate *child = growth->tree->all->pdata[i];
        child->branch.is_only = g_hash_table_size(by_frame) == 1;
        offer(growth, child);
    }
}

/* Each path begins at its outermost frame that is selected. */
static void plant_stacks(const Growth *growth, const EsTable *paths, EsSelector *selector)
{
    g_autoptr(GArray) tails = g_array_new(FALSE, FALSE, sizeof(Tail));
    const GPtrArray *rows = es_table_rows(paths);
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        EsStack rest = *row[ES_PATH_FRAMES].stack;
        while (rest.depth && !es_selector_has(selector, *rest.frames))
            rest = (EsStack){rest.frames + 1, rest.depth - 1};
        if (rest.depth && row[ES_PATH_AFTER].number)
            g_array_append_vals(tails, &(Tail){rest, row}, 1);
    }
    split_tails(growth, NULL, tails);
}

/* Calls */

/* A call that never ended has no time, but its callees do. */
static void plant_function(const Growth *growth, const EsGraphNode *node)
{
    if (!g_hash_table_add(growth->placed, (gpointer)node))
        return;
    Candidate *root = candidate_new(growth, NULL, node->total);
    root->node = node;
    guint64 below = 0;
    for (guint i = 0; node->is_open && i < node->callees->len; i++)
        below += ((const EsCost *)node->callees->pdata[i])->cumulative;
    root->rank = MAX(MAX(root->rank, below), node->busiest);
    offer(growth, root);
}

/* Whether all of the node's calls are known to come from `caller`, or from the node itself. If
 * `caller` is NULL, any will do. */
static gboolean is_called_only_by(const EsGraphNode *node, const EsFrame *caller)
{
    guint64 calls = 0;
    for (guint i = 0; i < node->callers->len; i++) {
        const EsCost *edge = node->callers->pdata[i];
        if (caller && edge->function != caller && edge->function != node->total.function)
            return FALSE;
        calls += edge->count;
    }
    return calls && calls == node->total.count && !node->is_open;
}

static void offer_callees(const Growth *growth, Candidate *parent)
{
    const EsGraphNode *caller = parent->node;
    for (guint i = 0; i < caller->callees->len; i++) {
        const EsCost *edge = caller->callees->pdata[i];
        const EsGraphNode *callee = es_graph_find(growth->graph, edge->function);
        g_assert(callee); /* each end of an edge has a node */
        Candidate *child = candidate_new(growth, &parent->branch, *edge);
        child->branch.is_only = caller->callees->len == 1;
        if (callee == caller)
            child->branch.kind = ES_BRANCH_RECURSIVE;
        else if (is_called_only_by(callee, caller->total.function) &&
                 g_hash_table_add(growth->placed, (gpointer)callee))
            child->node = callee;
        else if (callee->callees->len)
            child->branch.kind = ES_BRANCH_SHARED;
        /* A count, unlike a time, does not include what lies below. */
        if (child->node || callee->busiest > callee->total.count)
            child->rank = MAX(child->rank, callee->busiest);
        offer(growth, child);
    }
}

static void plant_calls(const Growth *growth, EsSelector *selector)
{
    const GPtrArray *nodes = growth->graph->nodes;
    for (guint i = 0; i < nodes->len; i++) {
        const EsGraphNode *node = nodes->pdata[i];
        if ((node->total.count || node->callees->len) &&
            (selector->globs ? es_selector_has(selector, node->total.function)
                             : !is_called_only_by(node, NULL)))
            plant_function(growth, node);
    }
}

/* Both */

static void show(const Growth *growth, Candidate *candidate)
{
    EsBranch *branch = &candidate->branch;
    branch->children = g_ptr_array_new();
    g_ptr_array_add(candidate->parent ? candidate->parent->children : growth->tree->roots, branch);
    g_autoptr(GArray) tails = g_steal_pointer(&candidate->tails);
    if (tails)
        split_tails(growth, branch, tails);
    else if (candidate->node)
        offer_callees(growth, candidate);
    else if (branch->kind == ES_BRANCH_SHARED)
        plant_function(growth, es_graph_find(growth->graph, branch->cost.function));
}

/* A first child only lengthens a branch. Past the limit it is still shown, if it is where most of
 * its parent's weight went. */
static void grow(const Growth *growth, guint64 limit)
{
    for (guint64 ends = 0; !g_sequence_is_empty(growth->queue);) {
        GSequenceIter *first = g_sequence_get_begin_iter(growth->queue);
        Candidate *candidate = g_sequence_get(first);
        g_sequence_remove(first);
        const EsBranch *parent = candidate->parent;
        gboolean is_new_end = !parent || parent->children->len;
        ends += is_new_end;
        if (limit && ends > limit && (is_new_end || candidate->rank < parent->cost.cumulative / 2))
            growth->tree->omitted++;
        else
            show(growth, candidate);
    }
}

EsTree *es_tree_new(const EsRecording *recording, const EsView *view)
{
    EsTree *tree = g_new(EsTree, 1);
    *tree =
        (EsTree){.roots = g_ptr_array_new(), .all = g_ptr_array_new_with_free_func(candidate_free)};
    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    g_auto(EsSelector) selector = es_selector_new(view->functions);
    gboolean is_of_calls = es_contents_have(recording->contents, es_has_edges);
    g_autoptr(EsGraph) graph = is_of_calls ? es_graph_new(recording, view) : NULL;
    g_autoptr(EsTable) paths = graph ? NULL : es_measured_paths(recording, view, &tree->measure);
    Growth growth = {tree, queue, graph, placed};
    if (graph) {
        tree->measure = graph->measure;
        plant_calls(&growth, &selector);
    } else {
        plant_stacks(&growth, paths, &selector);
    }
    grow(&growth, view->limit);
    return tree;
}

void es_tree_free(EsTree *tree)
{
    g_ptr_array_unref(tree->roots);
    g_ptr_array_unref(tree->all);
    g_free(tree);
}
