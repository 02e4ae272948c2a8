/* What a Python installation or virtual environment says about itself when it is run. */
#pragma once

#include "target/image.h"

typedef struct {
    const EsImage *image; /* NULL if it is neither CPython nor PyPy */
    char *site;           /* a folder whose .pth files it reads; it may not exist yet */
    GStrv mapped;         /* the files that it has mapped once it has started */
} EsEnvironment;

/* Runs `python`, which is a path or a name on PATH. */
gboolean es_environment_ask(const char *python, EsEnvironment *environment, GError **error);

void es_environment_clear(EsEnvironment *environment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsEnvironment, es_environment_clear)
