/* What `top` and `serve` share. They stay for as long as they are wanted, and start and stop the
 * collectors of other verbs on one session. */
#pragma once

#include "cli/verb.h"
#include "session/run.h"

/* Follows the target and calls the hooks. Returns the exit status, or -1. */
int es_resident_run(const EsVerb *verb, const EsOptions *options, gboolean needs_probes,
                    const EsRunHooks *hooks, void *context, GError **error);

/* Options for another verb: the NULL-terminated `words`, and those of `ours` that it has too. */
EsOptions *es_resident_options(const EsVerb *verb, const EsOptions *ours, const char *const *words);

/* Counts the interpreters that are followed now. */
void es_resident_count(const EsSession *session, guint *probed, guint *stock);
