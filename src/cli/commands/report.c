#include "base/error.h"
#include "cli/verb.h"
#include "export/output.h"
#include "recording/load.h"

/* `options` were parsed against the view options of all verbs. This says them again to the verb
 * that made the recording, which checks the values and brings its own defaults. */
static EsOptions *options_for(const EsVerb *maker, const EsOptions *options, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const GPtrArray *declared = es_options_declared(options);
    for (guint i = 0; i < declared->len; i++) {
        const EsOption *option = declared->pdata[i];
        if (es_options_given(options, option->name))
            es_options_repeat(options, option, builder);
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    const EsOption *const groups[] = {es_output_options, maker->view_options, NULL};
    return es_options_parse(maker->name, groups, words, error);
}

static int run(const EsVerb *verb, const EsOptions *options, GError **error)
{
    g_auto(GStrv) files = es_verb_files(options);
    if (!files[0]) {
        es_set_error(error, ES_ERROR_USAGE, "use `evalsnoop report FILE...`; - is standard input",
                     "no recording to read");
        return -1;
    }
    g_autoptr(EsRecording) recording = es_recording_load(files, error);
    const EsVerb *maker = recording ? es_verb_find(recording->verb, error) : NULL;
    g_autoptr(EsOptions) view = maker ? options_for(maker, options, error) : NULL;
    g_autoptr(EsOutput) output =
        view ? es_output_open(maker->name, &(EsView){view, maker->print}, error) : NULL;
    return output && es_output_write(output, recording, error) ? 0 : -1;
}

const EsVerb es_verb_report = {
    .name = "report",
    .place = 80,
    .summary = "merge saved recordings and show them in any format",
    .operands = "FILE...",
    .examples = "  evalsnoop report calls.json --sort p99\n"
                "  evalsnoop report web1.json.gz web2.json.gz -o both.html\n"
                "  evalsnoop report profile.json --format pprof -o cpu.pb.gz\n",
    .run = run,
    .options = {es_output_options},
    .takes_any_view = TRUE,
};
