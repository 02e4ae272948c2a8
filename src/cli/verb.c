#include "cli/verb.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "export/output.h"
#include "session/run.h"
#include "session/session.h"
#include "sources/duty.h"

#define VERB_ADDRESS(name) &es_verb_##name,

static const EsVerb *verbs[] = {ES_VERBS(VERB_ADDRESS) NULL};

const EsOption es_text_or_json_options[] = {
    {"format", 0, ES_OPTION_TEXT, "NAME", "the output format", "text",
     .choices = (const char *const[]){"text", "json", NULL}},
    {NULL},
};

static const EsOption help_options[] = {
    {"help", 'h', ES_OPTION_FLAG, NULL, "show this help"},
    {NULL},
};

static int compare_places(const void *a, const void *b)
{
    return (*(const EsVerb *const *)a)->place - (*(const EsVerb *const *)b)->place;
}

const EsVerb *const *es_verbs(void)
{
    qsort(verbs, G_N_ELEMENTS(verbs) - 1, sizeof(gpointer), compare_places);
    return verbs;
}

const EsVerb *es_verb_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(verbs)] = {NULL};
    for (gsize i = 0; verbs[i]; i++) {
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
        names[i] = verbs[i]->name;
    }
    const char *nearest = es_text_nearest(name, names);
    g_autofree char *hint = nearest ? g_strdup_printf("did you mean `evalsnoop %s`?", nearest)
                                    : g_strdup("`evalsnoop --help` lists the verbs");
    es_set_error(error, ES_ERROR_USAGE, hint, "there is no verb '%s'", name);
    return NULL;
}

/* Verbs may give one name different choices and defaults, so both are left out. */
static const EsOption *all_view_options(void)
{
    static GArray *all;
    if (all)
        return (const EsOption *)all->data;
    all = g_array_new(TRUE, TRUE, sizeof(EsOption));
    for (const EsVerb *const *verb = es_verbs(); *verb; verb++) {
        for (const EsOption *option = (*verb)->view_options; option && option->name; option++) {
            EsOption loose = *option;
            loose.choices = NULL;
            loose.fallback = NULL;
            loose.help =
                option->choices
                    ? g_strconcat(option->help, "; the recording's verb lists the choices", NULL)
                    : g_strconcat((*verb)->name, ": ", option->help, NULL);
            g_array_append_val(all, loose);
        }
    }
    return (const EsOption *)all->data;
}

static const EsOption *resident_options(void)
{
    static GArray *all;
    if (all)
        return (const EsOption *)all->data;
    all = g_array_new(TRUE, TRUE, sizeof(EsOption));
    const EsOption *const groups[] = {es_target_options, es_timing_options};
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++)
        for (const EsOption *option = groups[i]; option->name; option++)
            if (strcmp(option->name, "per-process") != 0 && strcmp(option->name, "interval") != 0)
                g_array_append_vals(all, option, 1);
    return (const EsOption *)all->data;
}

static EsOptions *parse(const EsVerb *verb, char *const *arguments, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    if (verb->view_options)
        g_ptr_array_add(groups, (gpointer)verb->view_options);
    for (gsize i = 0; i < G_N_ELEMENTS(verb->options) && verb->options[i]; i++)
        g_ptr_array_add(groups, (gpointer)verb->options[i]);
    if (verb->takes_any_view)
        g_ptr_array_add(groups, (gpointer)all_view_options());
    if (verb->can_estimate)
        g_ptr_array_add(groups, (gpointer)es_duty_options);
    if (verb->is_resident)
        g_ptr_array_add(groups, (gpointer)resident_options());
    if (verb->collector) {
        g_ptr_array_add(groups, (gpointer)es_target_options);
        g_ptr_array_add(groups, (gpointer)es_timing_options);
        g_ptr_array_add(groups, (gpointer)es_output_options);
    }
    g_ptr_array_add(groups, (gpointer)help_options);
    g_ptr_array_add(groups, NULL);
    return es_options_parse(verb->name, (const EsOption *const *)groups->pdata, arguments, error);
}

EsOptions *es_verb_parse(const EsVerb *verb, char *const *arguments, GError **error)
{
    g_autoptr(EsOptions) options = parse(verb, arguments, error);
    if (!options || !verb->is_resident || es_options_given(options, "pid") ||
        es_target_is_place(options) || es_options_command(options)[0])
        return g_steal_pointer(&options);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "--all");
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return parse(verb, words, error);
}

static gboolean check_duty(const EsOptions *options, EsDuty *duty, GError **error)
{
    return es_duty_parse(options, duty, error) &&
           (!duty->on_ns || !es_options_given(options, "live") ||
            es_misuse(error, "leave one of them out",
                      "--live must see every object freed, so it cannot go with --duty"));
}

static gboolean write_report(EsRecording *recording, void *output, GError **error)
{
    return es_output_write(output, recording, error);
}

static gboolean check_output(void *output, GError **error)
{
    return es_output_check(output, error);
}

int es_verb_trace(const EsVerb *verb, const EsOptions *options, GError **error)
{
    EsDuty duty;
    if (!es_check_target(verb->name, options, error) || !check_duty(options, &duty, error))
        return -1;
    EsCollector collector = duty.on_ns ? es_duty_collector(verb->collector) : *verb->collector;
    g_autoptr(EsOutput) output = es_output_open(verb->name, &(EsView){options, verb->print}, error);
    if (!output)
        return -1;
    EsRunHooks hooks = {.output = es_output_spool(output), .check_output = check_output};
    return es_run(verb->name, &collector, options, write_report, &hooks, output, error);
}

GStrv es_verb_files(const EsOptions *options)
{
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    g_strv_builder_addv(files, (const char **)es_options_operands(options));
    g_strv_builder_addv(files, (const char **)es_options_command(options));
    return g_strv_builder_end(files);
}

gboolean es_verb_check_no_operands(const EsVerb *verb, const EsOptions *options, GError **error)
{
    const char *stray = es_options_operands(options)[0];
    if (!stray)
        stray = es_options_command(options)[0];
    return !stray ||
           es_misuse(error, "leave it out", "%s takes no argument such as '%s'", verb->name, stray);
}
