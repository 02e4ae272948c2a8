/* A verb is one kind of measurement. All that is particular to it is in its folder:
 *
 *   NAME.h     its configuration, and for each of its tables an enum that numbers the columns
 *   verb.c     its options and its EsVerb
 *   tables.c   the names and meanings of its tables and columns
 *   collect.c  what it needs of the sources, and how their events become rows
 *   text.c     its text report
 *
 * table.c lists the verbs. docs/dev/architecture.md says how to add one. */
#pragma once

#include "export/streams/timeline.h"
#include "session/run.h"

typedef struct {
    EsContents contents;  /* its name, its tables, and how they are shown */
    const char *summary;  /* one line */
    const char *examples; /* whole lines */
    const EsNeed *needs;

    /* Its configuration is a struct that begins with an EsConfig, and these groups fill it. The
     * first holds the options that only change how a recording is shown. */
    gsize config_size;
    const EsOption *options[6];

    /* Optional. Fails with es_misuse() if the options do not go together. */
    gboolean (*check)(const EsConfig *config, const EsView *view, GError **error);

    /* Optional, for a verb that can write its events as they arrive: runs it in this format.
     * Returns what es_run() does. */
    int (*stream)(const EsRun *run, const EsTimelineFormat *format, const EsView *view,
                  GError **error);

    /* Optional, for a verb whose options decide what it needs: replaces `needs` in a plan. */
    const EsNeed *(*choose_needs)(const EsConfig *config);

    /* Optional, for a verb that looks once and does not trace. It runs in no session, and its
     * `needs` only say which interpreters it works on. */
    EsRecording *(*look)(const EsScope *scope, const EsConfig *config, GError **error);
} EsVerb;

/* Groups of options that several verbs have. */
extern const EsOption es_no_options[], es_function_options[], es_under_options[],
    es_table_options[], es_duty_options[];

/* --label, for a verb that traces and has a field `label`. */
gboolean es_check_variable_name(const char *name, void *config, GError **error);
#define ES_LABEL_OPTION(Config)                                                       \
    {                                                                                 \
        "label", 0, ES_TEXT(Config, label), "NAME",                                   \
            "add the value of the ContextVar of this name, if it is a str or an int", \
            .parse = es_check_variable_name                                           \
    }

/* A plan with the verb's default configuration, in one block for g_free(). */
EsPlan *es_verb_plan(const EsVerb *verb);
