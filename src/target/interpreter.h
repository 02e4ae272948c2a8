/* Finding the interpreter in a running process. */
#pragma once

#include "target/image.h"

typedef struct {
    const EsImage *image; /* NULL if the process has no interpreter */
    guint64 bias;         /* add it to the image's addresses */
} EsInterpreter;

/* Fails only if the process cannot be looked into. */
gboolean es_interpreter_find(guint pid, EsInterpreter *found, GError **error);
