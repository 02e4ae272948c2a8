/* A command is what the first word names: a verb, or one of the others in commands/. */
#pragma once

#include "cli/parser.h"
#include "verbs/table.h"

typedef struct EsCommand EsCommand;

struct EsCommand {
    const char *name;
    const char *summary;  /* one line */
    const char *operands; /* for the usage line */
    const char *examples; /* whole lines */

    gsize size; /* of the struct that holds its values, which starts out zeroed */
    void (*bind)(const EsCommand *command, EsParser *parser, void *values);
    /* Optional. Finds what is wrong with the values, short of touching a file or a process. */
    gboolean (*check)(EsParser *parser, void *values, GError **error);
    /* Returns the exit status, or -1 with `error` set. */
    int (*run)(EsParser *parser, void *values, GError **error);
    GDestroyNotify clear; /* optional: frees what the values own */
};

extern const EsCommand es_record_command, es_top_command, es_serve_command, es_report_command,
    es_diff_command, es_list_command, es_prepare_command, es_doctor_command;

/* The command that runs one verb: one that traces, and one that looks once. */
EsCommand es_verb_command(const EsVerb *verb);
EsCommand es_look_command(const EsVerb *verb);
