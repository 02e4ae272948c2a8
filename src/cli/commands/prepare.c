#include "agent/prepare.h"

#include <stdlib.h>

#include "base/error.h"
#include "cli/command.h"

typedef struct {
    gboolean undo;
} Prepare;

static const EsOption options[] = {
    {"undo", 0, ES_FLAG(Prepare, undo), NULL, "remove what an earlier `prepare` wrote"},
    {NULL},
};

static void bind(const EsCommand *command, EsParser *parser, void *values)
{
    es_parser_bind(parser, options, values);
}

static gboolean check(EsParser *parser, void *values, GError **error)
{
    return g_strv_length((char **)es_parser_operands(parser)) == 1 ||
           es_misuse(error, "use `evalsnoop prepare venv/bin/python`, or a name such as python3",
                     "prepare needs one interpreter");
}

static int run(EsParser *parser, void *values, GError **error)
{
    const Prepare *asked = values;
    const char *python = es_parser_operands(parser)[0];
    gboolean was_prepared = FALSE, needs_nothing = FALSE;
    g_autofree char *site = asked->undo ? es_unprepare(python, &was_prepared, error)
                                        : es_prepare(python, &needs_nothing, error);
    if (!site)
        return -1;
    if (needs_nothing)
        es_say("%s is PyPy, so nothing was written: `profile` and `dump` work on it as it is",
               python);
    else if (!asked->undo)
        es_say("prepared %s: processes that start from now on load the agent from %s", python,
               site);
    else if (was_prepared)
        es_say("removed the agent from %s; running processes keep it", site);
    else
        es_say("%s was not prepared", python);
    return EXIT_SUCCESS;
}

const EsCommand es_prepare_command = {
    .name = "prepare",
    .summary = "make a stock Python load the agent, so that it can be counted later",
    .operands = "PYTHON",
    .examples = "  evalsnoop prepare venv/bin/python\n"
                "  sudo evalsnoop prepare python3\n"
                "  evalsnoop prepare --undo venv/bin/python\n",
    .size = sizeof(Prepare),
    .bind = bind,
    .check = check,
    .run = run,
};
