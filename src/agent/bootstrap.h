/* Puts the bootstrap (probes/agent/bootstrap) into a process, without mapping anything there. */
#pragma once

#include "target/cpython/pending_calls.h"
#include "target/interpreter.h"

#define ES_PREPARE_HINT "use `evalsnoop prepare`, and restart the process"

typedef struct EsBootstrap EsBootstrap;

/* Finds what the bootstrap needs in the process, and where it might go. Writes nothing. */
EsBootstrap *es_bootstrap_new(guint pid, const EsInterpreter *interpreter, GError **error);
void es_bootstrap_free(EsBootstrap *bootstrap);

/* Copies it into the process, or finds the copy that is there, and returns its entry point. The
 * process must be stopped, which keeps other loaders out. Returns 0 on failure. */
guint64 es_bootstrap_install(EsBootstrap *bootstrap, const EsCallQueue *queue, GError **error);

/* The installed bootstrap acts only for a few seconds after it was last renewed, and not at all
 * once it is cancelled. */
void es_bootstrap_renew(const EsBootstrap *bootstrap, int memory);
void es_bootstrap_cancel(const EsBootstrap *bootstrap, int memory);
