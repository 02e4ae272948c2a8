#include "cli/dispatch.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/complete.h"
#include "cli/licenses.h"
#include "cli/shared_options.h"
#include "cli/sudo.h"

/* An EsCommand for each, in the order of the help. */
static GArray *all_commands(void)
{
    static const EsCommand *const others[] = {
        &es_record_command, &es_top_command,  &es_serve_command,   &es_report_command,
        &es_diff_command,   &es_list_command, &es_prepare_command, &es_doctor_command,
    };
    GArray *commands = g_array_new(FALSE, FALSE, sizeof(EsCommand));
    for (const EsVerb *const *verb = es_verbs; *verb; verb++) {
        EsCommand command = (*verb)->look ? es_look_command(*verb) : es_verb_command(*verb);
        g_array_append_val(commands, command);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        g_array_append_vals(commands, others[i], 1);
    return commands;
}

static void print_help(const GArray *commands, FILE *out)
{
    fputs("evalsnoop tells you what a running Python interpreter is doing.\n\n"
          "Usage: evalsnoop VERB [OPTIONS] (" ES_TARGETS ")\n\n",
          out);
    for (guint i = 0; i < commands->len; i++) {
        const EsCommand *command = &g_array_index(commands, EsCommand, i);
        fprintf(out, "  %-9s %s\n", command->name, command->summary);
    }
    fputs("\n`evalsnoop VERB --help` gives a verb's options, with examples.\n"
          "`evalsnoop --version` gives the release, and `--licenses` its terms.\n",
          out);
}

static void print_command_help(const EsCommand *command, const EsParser *parser)
{
    printf("evalsnoop %s: %s\n\nUsage: evalsnoop %s [OPTIONS]%s%s\n\n", command->name,
           command->summary, command->name, *command->operands ? " " : "", command->operands);
    es_parser_print_help(parser, stdout);
    printf("\nExamples:\n%s", command->examples);
}

static const EsCommand *find_command(const GArray *commands, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, commands->len + 1);
    for (guint i = 0; i < commands->len; i++) {
        names[i] = g_array_index(commands, EsCommand, i).name;
        if (strcmp(names[i], name) == 0)
            return &g_array_index(commands, EsCommand, i);
    }
    const char *nearest = es_text_nearest(name, names);
    g_autofree char *hint = nearest ? g_strdup_printf("did you mean `evalsnoop %s`?", nearest)
                                    : g_strdup("`evalsnoop --help` lists the verbs");
    es_set_error(error, ES_ERROR_USAGE, hint, "there is no verb '%s'", name);
    return NULL;
}

static int carry_out(const EsCommand *command, EsParser *parser, void *values, GError **error)
{
    es_set_sudo_command(es_sudo_command(parser));
    return command->run(parser, values, error);
}

static int run(const EsCommand *command, char *const *words, gboolean only_checks, GError **error)
{
    static const EsOption help_options[] = {
        {"help", 'h', ES_OPTION_FLAG, 0, NULL, "show this help"},
        {NULL},
    };
    gboolean wants_help = FALSE;
    g_autoptr(EsParser) parser = es_parser_new(command->name, words);
    g_autofree void *values = g_malloc0(command->size);
    command->bind(command, parser, values);
    es_parser_bind(parser, help_options, &wants_help);
    int status = es_parser_run(parser, error) ? 0 : -1;
    if (status == 0 && wants_help)
        print_command_help(command, parser);
    else if (status == 0 && command->check && !command->check(parser, values, error))
        status = -1;
    else if (status == 0 && !only_checks)
        status = carry_out(command, parser, values, error);
    if (command->clear)
        command->clear(values);
    return status;
}

int es_dispatch(char *const *words, gboolean only_checks, GError **error)
{
    g_autoptr(GArray) commands = all_commands();
    if (!words[0]) {
        print_help(commands, stderr);
        return ES_ERROR_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("evalsnoop " ES_VERSION);
        return 0;
    }
    if (strcmp(words[0], "--complete") == 0) {
        es_complete(commands, words + 1);
        return 0;
    }
    if (strcmp(words[0], "--licenses") == 0) {
        es_print_licenses();
        return 0;
    }
    gboolean is_help =
        g_strv_contains((const char *const[]){"help", "--help", "-h", NULL}, words[0]);
    if (is_help && !words[1]) {
        print_help(commands, stdout);
        return 0;
    }
    const EsCommand *command = find_command(commands, words[is_help], error);
    char *const *rest = is_help ? (char *const[]){"--help", NULL} : words + 1;
    return command ? run(command, rest, only_checks, error) : -1;
}
