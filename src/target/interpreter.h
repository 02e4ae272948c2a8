/* Finding the interpreter in a running process, and the provider of its probes. */
#pragma once

#include "target/image.h"

/* The file whose USDT probes report on an interpreter. In a probed build that is the interpreter's
 * own image. */
typedef struct {
    const EsImage *image; /* NULL if there is none: the interpreter is stock */
    guint64 bias;         /* add it to the image's addresses */
} EsProvider;

typedef struct {
    const EsImage *image; /* NULL if the process has no interpreter */
    guint64 bias;
    EsProvider provider;
} EsInterpreter;

/* The interpreter that a process has once it maps `image`, which may be NULL. */
EsInterpreter es_interpreter_in(const EsImage *image, guint64 bias);

/* Fails only if the process cannot be looked into. */
gboolean es_interpreter_find(guint pid, EsInterpreter *found, GError **error);

/* Where the provider's control block is in the process. */
static inline guint64 es_provider_control(const EsProvider *provider)
{
    return provider->image->probes.control + provider->bias;
}
