/* The verb table. Each file in verbs/ defines one row, `const EsVerb es_verb_NAME`, and the build
 * lists them in ES_VERBS. */
#pragma once

#include "export/format.h"
#include "session/source.h"

typedef struct EsVerb EsVerb;

struct EsVerb {
    const char *name;
    int place;            /* in the help */
    const char *summary;  /* one line */
    const char *operands; /* for the usage line; NULL for a verb that traces */
    const char *examples; /* whole lines */

    /* Returns the exit status, or -1 with `error` set. */
    int (*run)(const EsVerb *verb, const EsOptions *options, GError **error);

    const EsOption *options[4];   /* groups of its own */
    const EsOption *view_options; /* those that only change how a recording is shown */
    gboolean takes_any_view;      /* it has the view options of all verbs, unchecked */
    gboolean is_resident;         /* it has the options for targets, and --all is its default */
    gboolean can_estimate;        /* its counts can be scaled up, so it has --duty */

    /* A verb that traces has these, and with them the options for targets, timing and output. */
    const EsCollector *collector;
    EsPrinter print;
};

#define ES_DECLARE_VERB(name) extern const EsVerb es_verb_##name;
ES_VERBS(ES_DECLARE_VERB)

/* NULL-terminated, in the order of the help. */
const EsVerb *const *es_verbs(void);

const EsVerb *es_verb_find(const char *name, GError **error);

/* Parses the NULL-terminated words that follow the verb. */
EsOptions *es_verb_parse(const EsVerb *verb, char *const *arguments, GError **error);

/* --format, for verbs that make no recording */
extern const EsOption es_text_or_json_options[];

/* The `run` of verbs that trace and then report. */
int es_verb_trace(const EsVerb *verb, const EsOptions *options, GError **error);

/* The operands, with those after "--", for verbs that read files. */
GStrv es_verb_files(const EsOptions *options);

/* For verbs that take neither operands nor a command. */
gboolean es_verb_check_no_operands(const EsVerb *verb, const EsOptions *options, GError **error);
