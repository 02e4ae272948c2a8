#include "export/text/callers.h"

#include "export/graph/tree.h"
#include "recording/weight.h"

enum {
    DEEPEST_INDENT = 40,
};

#define DERIVED(name) (&es_derived[ES_DERIVED_##name])

static const EsColumn share = {"share", ES_COLUMN_NUMBER, "Share",
                               "The cumulative figure, as a part of the whole."};

static const EsColumn share_of_calls = {"share", ES_COLUMN_NUMBER, "Share",
                                        "Those calls, as a part of all."};

/* A grid with a row for each EsCost. */
typedef struct {
    const EsText *text;
    const EsMeasure *measure;
    const EsColumn *columns[6];
    const EsColumn *order; /* that --sort names, or NULL */
    EsGrid *grid;
} Sheet;

static Sheet sheet_new(const EsText *text, const EsMeasure *measure, const char *title)
{
    Sheet sheet = {text, measure, {DERIVED(CUMULATIVE), &share, DERIVED(SELF)}};
    sheet.columns[3] = measure->count;
    sheet.columns[measure->count ? 4 : 3] = DERIVED(FUNCTION);
    if (measure->is_untimed)
        sheet = (Sheet){text, measure, {measure->count, &share_of_calls, DERIVED(FUNCTION)}};
    sheet.order = es_text_sort_column(text, sheet.columns);
    sheet.grid = es_text_grid(sheet.columns);
    if (sheet.order != sheet.columns[1])
        es_grid_spare(sheet.grid, 1);
    gboolean is_estimate = es_is_estimate(text->recording, measure->weight, 0, 0);
    fprintf(text->out, "\n%s. %s: %s in all\n", title,
            measure->is_of_calls && !measure->is_untimed ? "Running time" : measure->weight->title,
            es_show_figure(measure->weight, measure->total, is_estimate).text);
    return sheet;
}

static void sheet_print(const Sheet *sheet)
{
    es_text_print(sheet->text, sheet->grid, sheet->columns);
    es_grid_free(sheet->grid);
    const json_t *settings = sheet->text->recording->settings;
    if (sheet->measure->is_of_calls && json_object_get(settings, "function"))
        fputs("\nOnly the functions of -f were traced, so a caller is the nearest of those, and "
              "the other callees are missing.\n",
              sheet->text->out);
}

static EsSortValue sort_value(gconstpointer data, gconstpointer context)
{
    const EsCost *cost = data;
    const Sheet *sheet = context;
    if (sheet->order == DERIVED(FUNCTION))
        return (EsSortValue){.text = g_strdup(cost->function->name)};
    return (EsSortValue){sheet->order == DERIVED(SELF)           ? cost->self
                         : sheet->order == sheet->measure->count ? cost->count
                                                                 : cost->cumulative};
}

static void sort_costs(const Sheet *sheet, GPtrArray *costs)
{
    if (sheet->order)
        es_sort(costs, sort_value, sheet);
}

/* A row with no figures. */
static void add_remark(const Sheet *sheet, const char *remark)
{
    for (guint i = 1; sheet->columns[i]; i++)
        es_grid_add(sheet->grid, "");
    es_grid_add(sheet->grid, remark);
}

/* A call that did not end has no time, and --own may not know an edge's own part. */
static void add_amount(const Sheet *sheet, const EsCost *cost, guint64 amount)
{
    const EsMeasure *measure = sheet->measure;
    guint64 samples = measure->is_of_calls ? 0 : cost->count;
    if (measure->is_of_calls && !amount)
        es_grid_add(sheet->grid, "-");
    else if (!amount)
        es_grid_add(sheet->grid, "");
    else
        es_text_add_figure(
            sheet->text, sheet->grid, measure->weight, amount,
            es_is_estimate(sheet->text->recording, measure->weight, cost->cumulative, samples));
}

static void add_cost(const Sheet *sheet, const EsCost *cost, const char *lead, const char *remark)
{
    add_amount(sheet, cost, cost->cumulative);
    es_grid_add(sheet->grid, cost->cumulative
                                 ? es_show_share(cost->cumulative, sheet->measure->total).text
                                 : "-");
    if (!sheet->measure->is_untimed)
        add_amount(sheet, cost, cost->self);
    if (sheet->measure->count && !sheet->measure->is_untimed)
        es_grid_add(sheet->grid, cost->count ? es_show_count(cost->count).text : "");
    const EsFrame *frame = cost->function;
    g_autofree char *name = g_strconcat(lead, frame->name, remark, NULL);
    g_autofree char *binary = g_path_get_basename(frame->image);
    g_autofree char *label = !*frame->file && *frame->image
                                 ? g_strdup_printf("%s (%s)", name, binary)
                                 : es_text_location(sheet->text, name, frame->file, frame->line);
    es_grid_add(sheet->grid, label);
}

/* --callers */

static void add_edges(const Sheet *sheet, GPtrArray *edges, const char *lead)
{
    guint64 limit = sheet->text->view->limit;
    guint shown = limit ? (guint)MIN(edges->len, limit) : edges->len;
    sort_costs(sheet, edges);
    for (guint i = 0; i < shown; i++)
        add_cost(sheet, edges->pdata[i], lead, "");
    g_autofree char *more = g_strdup_printf("%s%u more", lead, edges->len - shown);
    if (shown < edges->len)
        add_remark(sheet, more);
}

/* In a narrowed recording of calls, a function at the far end of an edge has no row of its own. */
static gboolean has_figures(const EsGraphNode *node)
{
    return node->total.cumulative || node->total.count || (node->is_open && node->callees->len);
}

void es_print_callers(const EsText *text)
{
    g_autoptr(EsGraph) graph = es_graph_new(text->recording, text->view);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++) {
        EsGraphNode *node = graph->nodes->pdata[i];
        if (has_figures(node) && es_frame_is_selected(node->total.function, text->view->functions))
            g_ptr_array_add(chosen, node);
    }
    if (!chosen->len) {
        fputs("\nThere is no function to show the callers of.\n", text->out);
        return;
    }
    Sheet sheet = sheet_new(text, &graph->measure, "Callers and callees");
    sort_costs(&sheet, chosen);
    for (guint i = 0, shown = es_grid_take(sheet.grid, chosen->len, text->view->limit); i < shown;
         i++) {
        const EsGraphNode *node = chosen->pdata[i];
        if (i)
            add_remark(&sheet, "");
        add_cost(&sheet, &node->total, "", "");
        add_edges(&sheet, node->callers, "  called by ");
        add_edges(&sheet, node->callees, "  calls ");
    }
    sheet_print(&sheet);
}

/* --tree */

/* A branch that is yet to be printed. Stacks may be too deep for this to be done by recursion. */
typedef struct {
    const EsBranch *branch;
    const char *joint, *below; /* before its name; and under that, before its children */
    gsize indent_bytes;
    guint depth;
} Pending;

/* An only child stands right under its parent, so that a deep stack does not leave the screen. */
static void push_children(GArray *pending, const Pending *parent, gsize indent_bytes)
{
    const GPtrArray *children = parent->branch->children;
    for (guint i = children->len; i--;) {
        const EsBranch *child = children->pdata[i];
        gboolean is_last = i + 1 == children->len;
        Pending next = {child, is_last ? "└─ " : "├─ ", is_last ? "   " : "│  ", indent_bytes,
                        parent->depth + 1};
        if (child->is_only)
            next = (Pending){child, "↳ ", "", indent_bytes, parent->depth};
        g_array_append_val(pending, next);
    }
}

static void add_tree(const Sheet *sheet, const EsBranch *root)
{
    static const char *const remarks[] = {[ES_BRANCH_PLAIN] = "",
                                          [ES_BRANCH_RECURSIVE] = " [recursive]",
                                          [ES_BRANCH_SHARED] = " [shared]"};
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Pending));
    g_autoptr(GString) indent = g_string_new(NULL);
    g_array_append_vals(pending, &(Pending){root, "", ""}, 1);
    while (pending->len) {
        Pending at = g_array_index(pending, Pending, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_autofree char *lead =
            g_strconcat(g_string_truncate(indent, at.indent_bytes)->str, at.joint, NULL);
        add_cost(sheet, &at.branch->cost, lead, remarks[at.branch->kind]);
        g_string_append(indent, at.depth <= DEEPEST_INDENT ? at.below : "");
        sort_costs(sheet, at.branch->children);
        push_children(pending, &at, indent->len);
    }
}

static gboolean has_shared(const EsTree *tree)
{
    for (guint i = 0; i < tree->all->len; i++) {
        const EsBranch *branch = tree->all->pdata[i];
        if (branch->kind == ES_BRANCH_SHARED && branch->children)
            return TRUE;
    }
    return FALSE;
}

void es_print_tree(const EsText *text)
{
    g_autoptr(EsTree) tree = es_tree_new(text->recording, text->view);
    if (!tree->roots->len) {
        fputs("\nThere is nothing to draw a tree of.\n", text->out);
        return;
    }
    Sheet sheet = sheet_new(text, &tree->measure, "Call tree");
    sort_costs(&sheet, tree->roots);
    for (guint i = 0; i < tree->roots->len; i++) {
        if (i)
            add_remark(&sheet, "");
        add_tree(&sheet, tree->roots->pdata[i]);
    }
    es_grid_take(sheet.grid, tree->omitted + 1, 1);
    sheet_print(&sheet);
    if (has_shared(tree))
        fputs("\nA [shared] function has other callers too. What it called is known only for all "
              "of them together,\nso it has a tree of its own.\n",
              text->out);
}
