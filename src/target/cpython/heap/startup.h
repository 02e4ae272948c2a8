/* What a CPython was started with, by its own copies. A process that sets its title overwrites the
 * command line and the environment that /proc shows, but not these. */
#pragma once

#include <glib.h>

/* The command line, or NULL. Before 3.10 it has only the interpreter and the script. */
GStrv es_startup_words(guint pid);

/* The value of one variable of the environment, or NULL. */
char *es_startup_variable(guint pid, const char *name);
