/* Command lines, as words ended by NUL, and the settings of PerfFlowAspect. Nothing is run. */
#include <string.h>

#include "base/error.h"
#include "cli/dispatch.h"
#include "cli/formats.h"
#include "cli/shared_options.h"
#include "export/streams/perfflow.h"
#include "fuzz.h"

static void add_seeds(const char *command, const EsOption *group)
{
    static const char *const values[] = {
        [ES_OPTION_NUMBER] = "500",  [ES_OPTION_DURATION] = "1.5s", [ES_OPTION_SIZE] = "64KiB",
        [ES_OPTION_TEXT] = "1s/10s", [ES_OPTION_LIST] = "a.py:*",
    };
    for (const EsOption *option = group; option->name; option++) {
        const char *value = option->choices ? *option->choices : values[option->type];
        g_autoptr(GString) seed = g_string_new(NULL);
        g_string_printf(seed, "%s%c-p1%c--%s%c%s", command, 0, 0, option->name, 0,
                        value ? value : "--");
        add_seed(seed->str, seed->len);
    }
}

void make_seeds(void)
{
    for (const EsVerb *const *verb = es_verbs; *verb; verb++) {
        for (const EsOption *const *group = (*verb)->options; *group; group++) {
            add_seeds((*verb)->contents.verb, *group);
            add_seeds("record", *group);
        }
        add_seeds((*verb)->contents.verb, es_output_options);
    }
    add_seeds("top", es_run_options);
    ADD_SEED("record\0--verbs\0calls,trace, gc\0--all\0-i1\0-ox.json");
    ADD_SEED("serve\0--duty\0off\0--listen=:1\0--heap\0-f*");
    ADD_SEED("diff\0a\0b\0--fail-above\0"
             "2%\0--part\0calls");
    ADD_SEED("report\0--sort\0self\0--\0a");
    ADD_SEED("calls\0-oout.speedscope.json.gz\0-p=1\0--\0python3\0-c\0pass");
    ADD_SEED("name=a:log-dir=b:log-filename-include=name,instance-path,pid:log-enable=True:"
             "cpu-mem-usage=False:log-event=Compact:log-format=Object");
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
    static FILE *help; /* the standard output, which is of no interest */
    help = help ? help : freopen("/dev/null", "w", stdout);
    if (es_dispatch((char *const *)words->pdata, TRUE, &error) != 0) {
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
