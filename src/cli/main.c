#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "cli/help.h"
#include "export/destination.h"

static int run_verb(const char *name, char *const *arguments, GError **error)
{
    const EsVerb *verb = es_verb_find(name, error);
    if (!verb)
        return -1;
    g_autoptr(EsOptions) options = es_verb_parse(verb, arguments, error);
    if (!options)
        return -1;
    if (!es_options_given(options, "help"))
        return verb->run(verb, options, error);
    es_print_verb_help(verb, options, stdout);
    return 0;
}

static int dispatch(char *const *words, GError **error)
{
    if (!words[0]) {
        es_print_help(stderr);
        return ES_ERROR_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("evalsnoop " ES_VERSION);
        return 0;
    }
    if (!g_strv_contains((const char *const[]){"help", "--help", "-h", NULL}, words[0]))
        return run_verb(words[0], words + 1, error);
    if (words[1])
        return run_verb(words[1], (char *const[]){"--help", NULL}, error);
    es_print_help(stdout);
    return 0;
}

int main(int argc, char **argv)
{
    es_memory_watch();
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv + (argc > 0), &error);
    /* Reports check their own stream. This is for `list`, `doctor` and the help. */
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        es_destination_fail(ES_STANDARD_OUTPUT, errno, "send it to a place that can take it",
                            &error);
    if (!error)
        return status;
    es_say_error("", error);
    return error->domain == ES_ERROR ? error->code : ES_ERROR_FAILED;
}
