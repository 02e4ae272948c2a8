#include "cli/resident.h"

#include <string.h>

static gboolean accept_image(const EsTracer *tracer, const EsImage *image, GError **error)
{
    return TRUE;
}

static gboolean open_nothing(EsTracer *tracer, GError **error)
{
    return TRUE;
}

static void close_nothing(EsTracer *tracer)
{
}

static gboolean accept_process(EsTracer *tracer, const EsProcess *process, GError **error)
{
    return TRUE;
}

static gboolean forget_process(EsTracer *tracer, const EsProcess *process)
{
    return FALSE;
}

static void collect_nothing(EsTracer *tracer, gboolean last)
{
}

static gboolean report_nothing(EsRecording *recording, void *context, GError **error)
{
    return TRUE;
}

int es_resident_run(const EsVerb *verb, const EsOptions *options, gboolean needs_probes,
                    const EsRunHooks *hooks, void *context, GError **error)
{
    /* The runner's own collector only tells it whether there is any interpreter. */
    const EsCollector witness = {
        .needs_probes = needs_probes,
        .check = accept_image,
        .open = open_nothing,
        .close = close_nothing,
        .add = accept_process,
        .remove = forget_process,
        .collect = collect_nothing,
    };
    return es_run(verb->name, &witness, options, report_nothing, hooks, context, error);
}

EsOptions *es_resident_options(const EsVerb *verb, const EsOptions *ours, const char *const *words)
{
    static const char *const passed_on[] = {"function", "frequency", "max-entries", "no-children",
                                            NULL};
    g_autoptr(EsOptions) defaults = es_verb_parse(verb, (char *const[]){NULL}, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const GPtrArray *declared = es_options_declared(defaults);
    for (guint i = 0; i < declared->len; i++) {
        const EsOption *option = declared->pdata[i];
        /* -f chooses what is timed, and must not narrow what is sampled. Each verb has its own
         * default room. */
        if (g_strv_contains(passed_on, option->name) &&
            (strcmp(option->name, "max-entries") != 0 || es_options_given(ours, option->name)) &&
            (strcmp(option->name, "function") != 0 || verb->collector->needs_probes))
            es_options_repeat(ours, option, builder);
    }
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    g_autoptr(GError) error = NULL;
    EsOptions *options = es_verb_parse(verb, all, &error);
    g_assert_no_error(error);
    return options;
}

void es_resident_count(const EsSession *session, guint *probed, guint *stock)
{
    g_autoptr(GList) all =
        g_hash_table_get_values(es_follower_processes(es_session_follower(session)));
    *probed = *stock = 0;
    for (const GList *at = all; at; at = at->next) {
        const EsImage *image = ((const EsProcess *)at->data)->interpreter.image;
        if (image)
            ++*(image->control ? probed : stock);
    }
}
