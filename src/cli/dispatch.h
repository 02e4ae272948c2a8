#pragma once

#include <glib.h>

/* Does what the NULL-terminated words after the program's name ask for. With `only_checks`, it
 * stops short of running the command. Returns the exit status, or -1 with `error` set. */
int es_dispatch(char *const *words, gboolean only_checks, GError **error);
