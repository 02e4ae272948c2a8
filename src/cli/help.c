#include "cli/help.h"

#define TARGET_USAGE "(-p PID | --cgroup PATH | --all | -- COMMAND [ARG...])"

void es_print_help(FILE *out)
{
    fputs("evalsnoop tells you what a running Python interpreter is doing.\n\n"
          "Usage: evalsnoop VERB [OPTIONS] " TARGET_USAGE "\n\n",
          out);
    for (const EsVerb *const *verb = es_verbs(); *verb; verb++)
        fprintf(out, "  %-9s %s\n", (*verb)->name, (*verb)->summary);
    fputs("\n`evalsnoop VERB --help` gives a verb's options, with examples.\n"
          "`evalsnoop --version` gives the release.\n",
          out);
}

static void print_option(const EsOption *option, FILE *out)
{
    g_autoptr(GString) form = g_string_new(NULL);
    if (option->letter)
        g_string_printf(form, "-%c,", option->letter);
    g_string_append_printf(form, "%*s--%s %s", 4 - (int)form->len, "", option->name,
                           option->value_name ? option->value_name : "");
    fprintf(out, "  %-24s %s", form->str, option->help);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        fprintf(out, "%s %s", choice == option->choices ? ":" : ",", *choice);
    if (option->fallback)
        fprintf(out, " (default: %s)", option->fallback);
    fputc('\n', out);
}

void es_print_verb_help(const EsVerb *verb, const EsOptions *options, FILE *out)
{
    const char *operands = verb->operands ? verb->operands : TARGET_USAGE;
    fprintf(out, "evalsnoop %s: %s\n\nUsage: evalsnoop %s [OPTIONS]%s%s\n\n", verb->name,
            verb->summary, verb->name, *operands ? " " : "", operands);
    const GPtrArray *declared = es_options_declared(options);
    for (guint i = 0; i < declared->len; i++)
        print_option(declared->pdata[i], out);
    fprintf(out, "\nExamples:\n%s", verb->examples);
}
