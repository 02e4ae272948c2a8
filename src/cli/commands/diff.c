#include "export/diff/diff.h"

#include <string.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/drill_options.h"
#include "cli/parts.h"
#include "export/diff/doubts.h"
#include "export/diff/latency.h"
#include "export/graph/fold.h"
#include "export/graph/graph.h"
#include "export/output.h"
#include "recording/weight.h"
#include "verbs/opcodes/opcodes.h"

typedef struct {
    EsOutputChoice output; /* first, so that es_output_options can be bound to the whole */
    EsDiffConfig config;
    const char *part;
    gboolean by_line;
    const char *fail_above; /* NULL unless it guards */
    double percent;
    EsOption sort[2];
} Diff;

static gboolean parse_percent(const char *text, void *values, GError **error)
{
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
    const char *rest = text + strlen(digits);
    char *end;
    ((Diff *)values)->percent = g_ascii_strtod(digits, &end);
    return (end != digits && !*end && (!*rest || strcmp(rest, "%") == 0)) ||
           es_misuse(error, "write a percentage such as 0, 2.5 or 10",
                     "--fail-above cannot be '%s'", text);
}

static const EsOption options[] = {
    {"fail-above", 0, ES_TEXT(Diff, fail_above), "PERCENT",
     "exit 1 if the total, or the latency of any one row, grew by more than PERCENT",
     .parse = parse_percent},
    {"part", 0, ES_TEXT(Diff, part), "VERB", "of files made by `record`, only this part"},
    {"function", 'f', ES_LIST(Diff, config.functions), "GLOB",
     "only rows whose name or file:name matches"},
    {"strip", 0, ES_LIST(Diff, config.strip), "FOLDER",
     "match files without this beginning; repeatable"},
    {"normalize", 0, ES_FLAG(Diff, config.normalize), NULL, "scale BEFORE to the total of AFTER"},
    {"base", 0, ES_FLAG(Diff, config.base), NULL, "count specialised opcodes under their family"},
    {"lines", 0, ES_FLAG(Diff, by_line), NULL, "group by line, not by function"},
    {"own", 0, ES_FLAG(Diff, output.view.own), NULL,
     "fold libraries into your own code that called them"},
    {"glue", 0, ES_FLAG(Diff, output.view.glue), NULL,
     "with --native, show the C frames that only pass calls along"},
    {"format", 0, ES_TEXT(Diff, output.format), "NAME",
     "text, json, html, svg, csv or folded (default: by FILE's suffix, else text)"},
    {"table", 0, ES_TEXT(Diff, output.view.table), "NAME",
     "the table to compare, such as pairs or sizes"},
    {"weight", 0, ES_TEXT(Diff, output.view.weight), "COLUMN",
     "what to compare: a sum such as self_ns or peak_bytes, or mean_ns, p50_ns, p90_ns or p99_ns"},
    {NULL},
};

static void bind(const EsCommand *command, EsParser *parser, void *values)
{
    es_parser_bind(parser, options, values);
    es_parser_bind(parser, es_output_options, values);
    Diff *asked = values;
    es_declare_sort(asked->sort, &es_diff_contents);
    es_parser_bind(parser, asked->sort, &asked->output.view);
}

static gboolean check_latency(const Diff *asked, GError **error)
{
    const EsView *view = &asked->output.view;
    if (asked->config.normalize)
        return es_misuse(error, "leave it out",
                         "a latency is no sum, so --normalize cannot scale it");
    return !view->format->shows ||
           es_misuse(error, "choose text, json, html or csv",
                     "latencies do not add up, so they cannot be drawn as %s", view->format->name);
}

static gboolean check(EsParser *parser, void *values, GError **error)
{
    Diff *asked = values;
    asked->output.view.details = asked->by_line ? ES_PATH_LINES : 0;
    asked->output.view.compares = TRUE;
    asked->output.view.functions = asked->config.functions;
    if (g_strv_length((char **)es_parser_operands(parser)) != 2)
        return es_misuse(error, "use `evalsnoop diff BEFORE AFTER`; `report` merges several",
                         "diff needs two recordings");
    if (asked->fail_above && asked->config.normalize && !asked->config.functions)
        return es_misuse(error, "leave --normalize out, or guard the share of some rows with -f",
                         "--normalize makes the totals equal, so --fail-above would never fail");
    return es_format_choose(&asked->output, &es_diff_contents, error) &&
           (!es_latency_named(asked->output.view.weight) || check_latency(asked, error)) &&
           es_check_drill_options(&asked->output.view, &es_diff_contents, error);
}

static gboolean guard_total(const EsRecording *diff, const Diff *asked, GError **error)
{
    const EsTable *changes = diff->tables->pdata[0];
    const EsColumn *weight = diff->compared;
    guint64 then = es_table_total(changes, ES_CHANGE_BEFORE);
    guint64 now = es_table_total(changes, ES_CHANGE_AFTER);
    if (now > then && (!then || (double)(now - then) * 100 / (double)then > asked->percent))
        return es_fail(error, NULL, "%s grew from %s to %s, which is more than %g%%", weight->name,
                       es_show_figure(weight, then, FALSE).text,
                       es_show_figure(weight, now, FALSE).text, asked->percent);
    if (!then && !now)
        return es_fail(error, "check -f, --table and --weight, and that the workload ran",
                       "neither recording has anything to compare");
    if (!now && !asked->config.functions)
        return es_fail(error, "check that the workload ran",
                       "the second recording has nothing to compare");
    return TRUE;
}

/* A guard must not pass because events went missing, or because there was nothing to count. */
static gboolean guard(const EsRecording *diff, const EsRecording *after, const Diff *asked,
                      GError **error)
{
    static const char *const counted_anyway[] = {"unnamed", "name_cut", "stack_cut", "native_cut",
                                                 NULL};
    if (!asked->fail_above)
        return TRUE;
    if (es_latency_named(asked->output.view.weight)
            ? !es_guard_latencies(diff, asked->config.functions, asked->percent, error)
            : !guard_total(diff, asked, error))
        return FALSE;
    for (GTreeNode *at = g_tree_node_first(after->lost); at; at = g_tree_node_next(at))
        if (!g_strv_contains(counted_anyway, g_tree_node_key(at)))
            return es_fail(error, "record it again without loss",
                           "the second recording lost data (%s), so its total may be too low",
                           (const char *)g_tree_node_key(at));
    return TRUE;
}

/* What the comparisons have found, to be told once they have been written. */
typedef struct {
    GPtrArray *doubts; /* a GError for each reason why the runs are not alike */
    GError *excess;    /* the first failure of the guard */
} Findings;

static void warn_in(EsRecording *diff, const GError *doubt)
{
    g_autofree char *reason = g_strndup(doubt->message, strcspn(doubt->message, "\n"));
    es_diff_add_warning(diff, reason);
}

static EsRecording *compare(EsRecording *before, EsRecording *after, const Diff *asked,
                            Findings *found)
{
    if (asked->config.base) {
        es_recording_fold_families(before);
        es_recording_fold_families(after);
    }
    es_recording_fold(before, &asked->output.view);
    es_recording_fold(after, &asked->output.view);
    const EsView *view = &asked->output.view;
    EsRecording *diff = (es_latency_named(view->weight) ? es_diff_latencies : es_diff)(
        before, after, &asked->config, view);
    GPtrArray *doubts = es_diff_doubts(before, after, diff, &asked->config);
    for (guint i = 0; i < doubts->len; i++)
        warn_in(diff, doubts->pdata[i]);
    g_ptr_array_extend_and_steal(found->doubts, doubts);
    g_autofree char *edits = es_diff_edits(before, after);
    if (edits) {
        es_diff_add_warning(diff, edits);
        es_say("warning: %s", edits);
    }
    return diff;
}

static void doubt_lone_parts(const EsRecording *these, const EsRecording *those,
                             const char *ordinal, Findings *found)
{
    for (guint i = 0; i < these->parts->len; i++) {
        const EsContents *contents = ((const EsRecording *)these->parts->pdata[i])->contents;
        GError *doubt = NULL;
        if (es_recording_part(those, contents))
            continue;
        es_set_error(&doubt, ES_ERROR_FAILED,
                     "record both with the same --verbs, or choose one with --part",
                     "only the %s recording has a part %s", ordinal, contents->verb);
        g_ptr_array_add(found->doubts, doubt);
    }
}

static gboolean has_figures(const EsRecording *diff)
{
    const EsTable *changes = diff->tables->pdata[0];
    return es_table_total(changes, ES_CHANGE_BEFORE) || es_table_total(changes, ES_CHANGE_AFTER);
}

/* Each part is guarded by itself. One that is empty on both sides, as when the garbage collector
 * never ran, fails the guard only if all are. */
static EsRecording *compare_wholes(const EsRecording *before, const EsRecording *after,
                                   const Diff *asked, Findings *found)
{
    EsRecording *whole = es_diff_of_wholes(before, after);
    doubt_lone_parts(before, after, "first", found);
    doubt_lone_parts(after, before, "second", found);
    gboolean has_any = FALSE;
    for (guint i = 0; i < after->parts->len; i++) {
        EsRecording *newer = after->parts->pdata[i],
                    *older = es_recording_part(before, newer->contents);
        if (!older)
            continue;
        EsRecording *diff = compare(older, newer, asked, found);
        g_ptr_array_add(whole->parts, diff);
        has_any |= has_figures(diff);
        if (!found->excess && (has_figures(diff) || g_tree_nnodes(newer->lost)) &&
            !guard(diff, newer, asked, &found->excess))
            g_prefix_error(&found->excess, "%s: ", newer->contents->verb);
    }
    if (!has_any && !found->excess)
        es_set_error(&found->excess, ES_ERROR_FAILED, "check that the workload ran",
                     "neither recording has anything to compare");
    return whole;
}

/* Under --fail-above the last doubt is the error, and otherwise all are warnings. Parts may have
 * the same doubt, which is told once. */
static gboolean judge(Findings *found, gboolean guards, GError **error)
{
    const GPtrArray *doubts = found->doubts;
    const GError *last = guards && doubts->len ? doubts->pdata[doubts->len - 1] : NULL;
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    if (last)
        g_hash_table_add(told, last->message);
    for (guint i = 0; i < doubts->len; i++)
        if (g_hash_table_add(told, ((GError *)doubts->pdata[i])->message))
            es_say_error(guards ? "cannot compare: " : "warning: ", doubts->pdata[i]);
    if (last)
        g_propagate_prefixed_error(error, g_error_copy(last), "cannot compare: ");
    else if (guards && found->excess)
        g_propagate_error(error, g_error_copy(found->excess));
    return !guards || (!last && !found->excess);
}

/* If only one of two recordings of a verb lacks some columns, they are compared by the others. */
static void reduce_alike(EsRecording *one, EsRecording *other)
{
    for (guint i = 0; i < one->parts->len; i++) {
        EsRecording *part = one->parts->pdata[i], *twin = es_recording_part(other, part->contents);
        if (twin)
            reduce_alike(part, twin);
    }
    if (one->contents->reduced == other->contents)
        es_recording_reduce(one);
    else if (other->contents->reduced == one->contents)
        es_recording_reduce(other);
}

/* Narrows the two to what can be compared. A recording of one verb chooses that part of the other.
 */
static gboolean pair_up(EsRecording **before, EsRecording **after, const Diff *asked,
                        GError **error)
{
    reduce_alike(*before, *after);
    if ((*before)->parts->len && !(*after = es_choose_part(*after, &asked->output, TRUE, error)))
        return FALSE;
    if (asked->config.functions && (*after)->parts->len == 1)
        *after = (*after)->parts->pdata[0];
    EsRecording *older = es_recording_part(*before, (*after)->contents);
    EsRecording *newer = es_recording_part(*after, (*before)->contents);
    *before = older ? older : *before;
    *after = newer ? newer : *after;
    if (!(*before)->parts->len != !(*after)->parts->len)
        return es_fail(error, "record it with that verb among its --verbs",
                       "the %s recording has no part %s", (*after)->parts->len ? "second" : "first",
                       ((*after)->parts->len ? *before : *after)->contents->verb);
    reduce_alike(*before, *after);
    if ((*before)->contents != (*after)->contents)
        return es_fail(error, "give two recordings of one verb",
                       "cannot compare a recording of %s with one of %s", (*before)->contents->verb,
                       (*after)->contents->verb);
    if ((*after)->parts->len && asked->config.functions)
        return es_misuse(error, "choose one with --part", "-f cannot go with several parts");
    for (guint i = 0; i < (*after)->parts->len; i++)
        if (es_recording_part(*before, ((const EsRecording *)(*after)->parts->pdata[i])->contents))
            return TRUE;
    if ((*after)->parts->len)
        return es_fail(error, "record both with the same --verbs",
                       "the recordings have no part in common");
    if (asked->output.view.own && !es_contents_have((*after)->contents, es_has_callers))
        return es_misuse(error, "leave it out", "--own needs stacks or callers, and %s has none",
                         (*after)->contents->verb);
    return es_check_selection(&asked->output.view, (*after)->contents, error);
}

static int run(EsParser *parser, void *values, GError **error)
{
    const Diff *asked = values;
    EsTexts files = es_parser_operands(parser);
    g_autoptr(EsRecording) first =
        es_load_part((const char *[]){files[0], NULL}, asked->part, error);
    g_autoptr(EsRecording) second = first ? es_load_part(files + 1, asked->part, error) : NULL;
    EsRecording *before = first, *after = second;
    if (!second || !pair_up(&before, &after, asked, error))
        return -1;
    g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    Findings found = {doubts};
    g_autoptr(EsRecording) diff = after->parts->len ? compare_wholes(before, after, asked, &found)
                                                    : compare(before, after, asked, &found);
    if (!after->parts->len)
        guard(diff, after, asked, &found.excess);
    G_GNUC_UNUSED g_autoptr(GError) excess = found.excess;
    g_autoptr(EsOutput) output = es_output_open(&asked->output.view, error);
    return output && es_output_write(output, diff, error) &&
                   judge(&found, asked->fail_above != NULL, error)
               ? 0
               : -1;
}

const EsCommand es_diff_command = {
    .name = "diff",
    .summary = "what changed between two recordings",
    .operands = "BEFORE AFTER",
    .examples =
        "  evalsnoop diff old.json new.json\n"
        "  evalsnoop diff old.json new.json -o changes.html   # a differential flame graph\n"
        "  evalsnoop diff old.json new.json --fail-above 2    # guard a CI job\n"
        "  evalsnoop diff old.json new.json --weight p99 -f 'views.py:*' --fail-above 25\n",
    .size = sizeof(Diff),
    .bind = bind,
    .check = check,
    .run = run,
};
