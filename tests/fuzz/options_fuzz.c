/* Command lines, as words ended by NUL, and the settings of PerfFlowAspect. Nothing is run. */
#include <string.h>

#include "base/error.h"
#include "export/streams/perfflow.h"
#include "export/streams/timeline.h"
#include "fuzz.h"
#include "session/run.h"
#include "sources/duty.h"

/* One for each option of each verb. */
void make_seeds(void)
{
    static const char *const values[] = {
        [ES_OPTION_NUMBER] = "500",  [ES_OPTION_DURATION] = "1.5s", [ES_OPTION_SIZE] = "64KiB",
        [ES_OPTION_TEXT] = "1s/10s", [ES_OPTION_LIST] = "a.py:*",
    };
    for (const EsVerb *const *verb = es_verbs(); *verb; verb++) {
        g_autoptr(EsOptions) defaults = options_of(*verb, (const char *[]){NULL});
        const GPtrArray *declared = es_options_declared(defaults);
        for (guint i = 0; i < declared->len; i++) {
            const EsOption *option = declared->pdata[i];
            const char *value = option->choices ? *option->choices : values[option->type];
            g_autoptr(GString) seed = g_string_new(NULL);
            g_string_printf(seed, "%s%c--%s%c%s", (*verb)->name, 0, option->name, 0,
                            value ? value : "--");
            add_seed(seed->str, seed->len);
        }
    }
    ADD_SEED("calls\0-oout.speedscope.json.gz\0-p=1\0--\0python3\0-c\0pass");
    ADD_SEED("name=a:log-dir=b:log-filename-include=name,instance-path,pid:log-enable=True:"
             "cpu-mem-usage=False:log-event=Compact:log-format=Object");
}

static void check_numbers(const EsOptions *options)
{
    const GPtrArray *declared = es_options_declared(options);
    for (guint i = 0; i < declared->len; i++) {
        const EsOption *option = declared->pdata[i];
        guint64 number = es_options_number(options, option->name);
        if (es_options_given(options, option->name) && option->type != ES_OPTION_FLAG &&
            option->type < ES_OPTION_TEXT)
            g_assert_true(number >= option->min && (!option->max || number <= option->max));
    }
}

static gboolean accept_words(char *const *words, GError **error)
{
    const EsVerb *verb = es_verb_find(words[0], error);
    g_autoptr(EsOptions) options = verb ? es_verb_parse(verb, words + 1, error) : NULL;
    if (!options)
        return FALSE;
    check_numbers(options);
    es_trace_log_is_chosen(options);
    EsDuty duty;
    return es_duty_parse(options, &duty, error) &&
           (!verb->collector || (es_format_choose(options, verb->name, error) &&
                                 es_check_target(verb->name, options, error)));
}

void fuzz(Input *input)
{
    g_autofree char *text = g_malloc0(input->size + 1);
    gsize size = input->size;
    take_bytes(input, text, size);
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(8, g_free, TRUE);
    for (const char *word = text; word <= text + size; word += strlen(word) + 1)
        g_ptr_array_add(words, g_strdup(word));
    g_autoptr(GError) error = NULL;
    if (!accept_words((char *const *)words->pdata, &error)) {
        g_assert_error(error, ES_ERROR, ES_ERROR_USAGE);
        g_assert_true(g_utf8_validate(error->message, -1, NULL));
        g_assert_true(strstr(error->message, "\nhint: ") && !strchr(error->message, '\033'));
    }
    /* glibc never frees what setenv() is given. */
    static char setting[256];
    g_snprintf(setting, sizeof setting, "PERFFLOW_OPTIONS=%s", text);
    putenv(setting);
    g_clear_error(&error);
    g_autoptr(EsPerfflow) settings = es_perfflow_new(&error);
    g_assert_true(!settings != !error);
}
