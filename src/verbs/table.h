/* The table of verbs. */
#pragma once

#include "verbs/verb.h"

/* NULL-terminated, in the order of the help. */
extern const EsVerb *const es_verbs[];

/* Both are NULL if there is no such verb. The second is an EsContentsFinder. */
const EsVerb *es_verb_named(const char *name);
const EsContents *es_contents_named(const char *name);

/* What `top` and `serve` let their user choose for the verbs that they run. */
typedef struct {
    EsTexts functions; /* for `calls` */
    guint64 frequency; /* for `profile` */
    guint64 max_entries;
    gboolean has_max_entries; /* without this, each verb keeps its own default */
} EsTuning;

/* es_verb_plan(), with these choices applied. */
EsPlan *es_tuned_plan(const EsVerb *verb, const EsTuning *tuning);
