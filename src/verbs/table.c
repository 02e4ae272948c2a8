#include "verbs/table.h"

#include <string.h>

#include "verbs/allocs/allocs.h"
#include "verbs/calls/calls.h"
#include "verbs/dump/dump.h"
#include "verbs/gc/gc.h"
#include "verbs/gil/gil.h"
#include "verbs/lines/lines.h"
#include "verbs/opcodes/opcodes.h"
#include "verbs/profile/profile.h"
#include "verbs/trace/trace.h"

const EsVerb *const es_verbs[] = {
    &es_opcodes_verb, &es_allocs_verb, &es_calls_verb,   &es_trace_verb, &es_lines_verb,
    &es_gc_verb,      &es_gil_verb,    &es_profile_verb, &es_dump_verb,  NULL,
};

const EsVerb *es_verb_named(const char *name)
{
    const EsVerb *const *verb = es_verbs;
    while (*verb && strcmp((*verb)->contents.verb, name) != 0)
        verb++;
    return *verb;
}

const EsContents *es_contents_named(const char *name)
{
    return es_verb_named(name) ? &es_verb_named(name)->contents : NULL;
}

EsPlan *es_tuned_plan(const EsVerb *verb, const EsTuning *tuning)
{
    EsPlan *plan = es_verb_plan(verb);
    if (tuning->has_max_entries)
        plan->config->max_entries = tuning->max_entries;
    if (verb == &es_calls_verb)
        plan->config->functions = tuning->functions;
    if (verb == &es_profile_verb)
        ((EsProfileConfig *)plan->config)->sampling.frequency = tuning->frequency;
    return plan;
}
