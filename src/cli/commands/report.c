#include "base/error.h"
#include "cli/command.h"
#include "cli/drill_options.h"
#include "cli/parts.h"
#include "export/output.h"
#include "recording/narrow.h"

typedef struct {
    EsOutputChoice output;
    const char *part;
    EsOption sort[2];
} Report;

static void bind(const EsCommand *command, EsParser *parser, void *values)
{
    static const EsOption options[] = {
        {"part", 0, ES_TEXT(Report, part), "VERB", "of a file made by `record`, only this part"},
        {"function", 'f', ES_LIST(Report, output.view.functions), "GLOB",
         "only functions that match NAME or FILE:NAME, and stacks through them; repeatable"},
        {NULL},
    };
    es_parser_bind(parser, options, values);
    Report *report = values;
    es_parser_bind(parser, es_output_options, &report->output);
    es_parser_bind(parser, es_selection_options, &report->output);
    es_declare_sort(report->sort, NULL);
    es_parser_bind(parser, report->sort, &report->output.view);
    for (const EsVerb *const *verb = es_verbs; *verb; verb++) {
        es_allow_drill_options(parser, &(*verb)->contents);
        es_parser_allow(parser, (*verb)->options[0], (*verb)->contents.verb);
    }
}

static gboolean check(EsParser *parser, void *values, GError **error)
{
    return es_parser_operands(parser)[0] ||
           es_misuse(error, "use `evalsnoop report FILE...`; - is standard input",
                     "no recording to read");
}

/* Only the recording tells which verbs' options hold. */
static void bind_view_options(EsParser *parser, const EsRecording *recording, EsView *view)
{
    for (guint i = 0; i < recording->parts->len; i++)
        bind_view_options(parser, recording->parts->pdata[i], view);
    const EsVerb *verb = es_verb_named(recording->contents->verb);
    if (!verb)
        return;
    void *config = g_malloc0(verb->config_size);
    g_hash_table_insert(view->configs, (gpointer)recording->contents, config);
    es_parser_bind(parser, verb->options[0], config);
    es_bind_drill_options(parser, recording->contents, view);
}

static int run(EsParser *parser, void *values, GError **error)
{
    Report *report = values;
    EsView *view = &report->output.view;
    g_autoptr(EsRecording) loaded = es_load_part(es_parser_operands(parser), report->part, error);
    EsRecording *shown = loaded ? es_choose_part(loaded, &report->output, FALSE, error) : NULL;
    if (!shown)
        return -1;
    G_GNUC_UNUSED g_autoptr(GHashTable) configs = view->configs =
        g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bind_view_options(parser, shown, view);
    if (!es_parser_settle(parser, shown->parts->len ? "this recording" : shown->contents->verb,
                          "leave it out", error) ||
        !es_format_choose(&report->output, shown->contents, error) ||
        !es_check_selection(view, shown->contents, error) ||
        !es_check_drill_options(view, shown->contents, error) ||
        (view->functions && !es_narrowing_check(shown, view->functions, error)))
        return -1;
    /* A tree and a list of callers choose their own functions, and need the others' rows too. */
    view->narrows = view->functions && !view->tree && !view->callers;
    g_autoptr(EsOutput) output = es_output_open(view, error);
    return output && es_output_write(output, shown, error) ? 0 : -1;
}

const EsCommand es_report_command = {
    .name = "report",
    .summary = "merge saved recordings and show them in any format",
    .operands = "FILE...",
    .examples = "  evalsnoop report calls.json --sort p99\n"
                "  evalsnoop report run.json -f 'views.py:*' -o views.html\n"
                "  evalsnoop report profile.json --own --tree\n"
                "  evalsnoop report web1.json.gz web2.json.gz -o both.html\n"
                "  evalsnoop report profile.json --format pprof -o cpu.pb.gz\n",
    .size = sizeof(Report),
    .bind = bind,
    .check = check,
    .run = run,
};
