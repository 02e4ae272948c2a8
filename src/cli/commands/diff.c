#include "export/diff/diff.h"

#include <string.h>

#include "base/error.h"
#include "cli/verb.h"
#include "export/diff/doubts.h"
#include "export/output.h"
#include "recording/load.h"
#include "recording/weight.h"
#include "verbs/opcodes/families.h"

static const EsOption diff_options[] = {
    {"fail-above", 0, ES_OPTION_TEXT, "PERCENT", "exit 1 if the total grew by more than PERCENT"},
    {"function", 'f', ES_OPTION_LIST, "GLOB", "only rows whose name or file:name matches"},
    {"strip", 0, ES_OPTION_LIST, "FOLDER", "match files without this beginning; repeatable"},
    {"normalize", 0, ES_OPTION_FLAG, NULL, "scale BEFORE to the total of AFTER"},
    {"base", 0, ES_OPTION_FLAG, NULL, "count specialised opcodes under their family"},
    {"lines", 0, ES_OPTION_FLAG, NULL, "compare lines, not functions"},
    {"format", 0, ES_OPTION_TEXT, "NAME",
     "text, json, html, svg, csv or folded (default: by FILE's suffix, else text)"},
    {"table", 0, ES_OPTION_TEXT, "NAME", "the table to compare, such as pairs or sizes"},
    {"weight", 0, ES_OPTION_TEXT, "COLUMN", "the column to compare, such as bytes or self_ns"},
    {NULL},
};

static gboolean parse_percent(const char *text, double *percent, GError **error)
{
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
    const char *rest = text + strlen(digits);
    char *end;
    *percent = g_ascii_strtod(digits, &end);
    return (end != digits && !*end && (!*rest || strcmp(rest, "%") == 0)) ||
           es_misuse(error, "write a percentage such as 0, 2.5 or 10",
                     "--fail-above cannot be '%s'", text);
}

static gboolean check_usage(const EsOptions *options, char *const *files, double *percent,
                            GError **error)
{
    if (g_strv_length((char **)files) != 2)
        return es_misuse(error, "use `evalsnoop diff BEFORE AFTER`; `report` merges several",
                         "diff needs two recordings");
    if (!es_options_given(options, "fail-above"))
        return TRUE;
    if (es_options_given(options, "normalize") && !es_options_given(options, "function"))
        return es_misuse(error, "leave --normalize out, or guard the share of some rows with -f",
                         "--normalize makes the totals equal, so --fail-above would never fail");
    return parse_percent(es_options_text(options, "fail-above"), percent, error);
}

static EsRecording *load(char *path, const EsOptions *options, GError **error)
{
    EsRecording *recording = es_recording_load((char *const[]){path, NULL}, error);
    if (recording && es_options_given(options, "base"))
        es_recording_fold_families(recording);
    return recording;
}

/* A guard must not pass because events went missing, or because there was nothing to count. */
static gboolean guard(const EsRecording *diff, const EsRecording *after, const EsOptions *options,
                      double percent, GError **error)
{
    static const char *const counted_anyway[] = {"unnamed", "name_cut", "stack_cut", "native_cut",
                                                 NULL};
    const EsTable *changes = diff->tables->pdata[0];
    const EsColumn *weight = es_diff_weight(diff);
    guint64 then = es_table_total(changes, ES_CHANGE_BEFORE);
    guint64 now = es_table_total(changes, ES_CHANGE_AFTER);
    if (now > then && (!then || (double)(now - then) * 100 / (double)then > percent))
        return es_fail(error, NULL, "%s grew from %s to %s, which is more than %g%%", weight->name,
                       es_show_figure(weight, then, FALSE).text,
                       es_show_figure(weight, now, FALSE).text, percent);
    if (!then && !now)
        return es_fail(error, "check -f, --table and --weight, and that the workload ran",
                       "neither recording has anything to compare");
    if (!now && !es_options_given(options, "function"))
        return es_fail(error, "check that the workload ran",
                       "the second recording has nothing to compare");
    for (GTreeNode *at = g_tree_node_first(after->lost); at; at = g_tree_node_next(at))
        if (!g_strv_contains(counted_anyway, g_tree_node_key(at)))
            return es_fail(error, "record it again without loss",
                           "the second recording lost data (%s), so its total may be too low",
                           (const char *)g_tree_node_key(at));
    return TRUE;
}

/* Under --fail-above the last doubt is the error, and otherwise all are warnings. */
static gboolean judge(const EsRecording *diff, const EsRecording *after, const GPtrArray *doubts,
                      const EsOptions *options, double percent, GError **error)
{
    gboolean guards = es_options_given(options, "fail-above");
    for (guint i = 0; i + guards < doubts->len; i++)
        es_say_error(guards ? "cannot compare: " : "warning: ", doubts->pdata[i]);
    if (!guards || !doubts->len)
        return !guards || guard(diff, after, options, percent, error);
    g_propagate_prefixed_error(error, g_error_copy(doubts->pdata[doubts->len - 1]),
                               "cannot compare: ");
    return FALSE;
}

static int run(const EsVerb *verb, const EsOptions *options, GError **error)
{
    g_auto(GStrv) files = es_verb_files(options);
    double percent = 0;
    if (!check_usage(options, files, &percent, error) ||
        !es_format_choose(options, verb->name, error))
        return -1;
    g_autoptr(EsRecording) before = load(files[0], options, error);
    g_autoptr(EsRecording) after = before ? load(files[1], options, error) : NULL;
    if (!after || !es_format_check_selection(options, after->verb, error))
        return -1;
    if (before->verb != after->verb) {
        es_set_error(error, ES_ERROR_FAILED, "give two recordings of one verb",
                     "cannot compare a recording of %s with one of %s", before->verb, after->verb);
        return -1;
    }
    g_autoptr(EsRecording) diff = es_diff(before, after, options);
    g_autoptr(GPtrArray) doubts = es_diff_doubts(before, after, diff, options);
    for (guint i = 0; i < doubts->len; i++) {
        const char *message = ((const GError *)doubts->pdata[i])->message;
        g_autofree char *reason = g_strndup(message, strcspn(message, "\n"));
        es_diff_add_warning(diff, reason);
    }
    g_autofree char *edits = es_diff_edits(before, after);
    if (edits) {
        es_diff_add_warning(diff, edits);
        es_say("warning: %s", edits);
    }
    g_autoptr(EsOutput) output =
        es_output_open(verb->name, &(EsView){options, es_print_diff}, error);
    if (!output || !es_output_write(output, diff, error))
        return -1;
    return judge(diff, after, doubts, options, percent, error) ? 0 : -1;
}

const EsVerb es_verb_diff = {
    .name = "diff",
    .place = 81,
    .summary = "what changed between two recordings",
    .operands = "BEFORE AFTER",
    .examples =
        "  evalsnoop diff old.json new.json\n"
        "  evalsnoop diff old.json new.json -o changes.html   # a differential flame graph\n"
        "  evalsnoop diff old.json new.json --fail-above 2    # guard a CI job\n",
    .run = run,
    .options = {diff_options, es_output_options},
};
