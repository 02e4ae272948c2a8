/* The call tree, as much of it as --limit asks for. This only computes; the text is in
 * export/text/callers.c.
 *
 * Stacks give a true tree. `calls` has only edges, so what a function called is known only for all
 * its callers together. Its callees therefore stand under it only where all its calls come from
 * the branch above. Any other function ends that branch, and is the root of a tree of its own. */
#pragma once

#include "export/graph/graph.h"

typedef enum {
    ES_BRANCH_PLAIN,
    ES_BRANCH_RECURSIVE, /* its figures are part of those above it */
    ES_BRANCH_SHARED,    /* it is called from elsewhere too, and has a tree of its own */
} EsBranchKind;

typedef struct {
    EsCost cost;
    EsBranchKind kind;
    gboolean is_only;    /* its parent called nothing else */
    GPtrArray *children; /* those that are shown, the heaviest first */
} EsBranch;

typedef struct {
    EsMeasure measure;
    GPtrArray *roots;
    guint omitted; /* the branches that did not fit in the limit */
    GPtrArray *all;
} EsTree;

/* The roots are the view's `functions`, if it has any. The limit is on the ends of branches: the
 * heaviest are kept, however deep they are. */
EsTree *es_tree_new(const EsRecording *recording, const EsView *view);
void es_tree_free(EsTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsTree, es_tree_free)
