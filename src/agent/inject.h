/* Loads the agent into a stock CPython that is already running. Nothing here waits for the process,
 * and the process comes to no harm if this one is killed at any moment. */
#pragma once

#include "target/interpreter.h"

typedef struct EsInjection EsInjection;

typedef enum {
    ES_INJECTION_WAITING,
    ES_INJECTION_LOADED, /* the agent is mapped; whether it accepts the interpreter, it says itself
                          */
    ES_INJECTION_FAILED,
} EsInjectionState;

/* Fails if the interpreter is of a kind that cannot be entered. `before_load`, which may be NULL,
 * is called from es_injection_step() just before the process maps `agent`. It must return within a
 * second, because the process does not wait much longer. If it has given up, there is another
 * attempt, with another call. */
EsInjection *es_injection_new(guint pid, const EsInterpreter *interpreter,
                              void (*before_load)(const EsImage *agent, void *context),
                              void *context, GError **error);

/* Call this about every millisecond, always from the same thread, until the injection is no longer
 * waiting. `error` is set when it has failed. */
EsInjectionState es_injection_step(EsInjection *injection, GError **error);

/* Static text that completes "waiting for process 123: ". */
const char *es_injection_awaited(const EsInjection *injection);

/* Cancels the injection if it is still waiting. */
void es_injection_free(EsInjection *injection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsInjection, es_injection_free)
