/* Finding the interpreter in a running process, and the provider of its probes. */
#pragma once

#include "target/provider.h"

typedef struct {
    const EsImage *image; /* NULL if the process has no interpreter */
    guint64 bias;
    EsProvider provider;
} EsInterpreter;

/* The interpreter that a process has once it maps `image`, which may be NULL. If that is the
 * agent, it stands in for a stock interpreter of which nothing more is known. */
EsInterpreter es_interpreter_in(const EsImage *image, guint64 bias);

/* The interpreter that a process with the stock `image` has once `agent` has proved itself. */
EsInterpreter es_interpreter_with(const EsImage *image, const EsImage *agent);

/* Fails only if the process cannot be looked into. */
gboolean es_interpreter_find(guint pid, EsInterpreter *found, GError **error);

/* Whether it has no probes of its own. It may have the agent's. */
static inline gboolean es_interpreter_is_stock(const EsInterpreter *interpreter)
{
    return !interpreter->image->probes.control || interpreter->image->is_agent;
}
