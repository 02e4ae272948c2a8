/* Says what a process runs without giving away its arguments, which may hold passwords. */
#pragma once

#include <glib.h>

/* The executable, and the script or module if that can be told for sure: "/usr/bin/python3.11
 * app.py", "... -m http.server", or "... -c" without the code. Empty if the process is gone. */
char *es_program_of(guint pid);

/* The same from its parts. `words` is the command line, which the process may have rewritten. */
char *es_program_describe(const char *executable, const char *const *words);

/* Whether this is the command line of an interpreter's launcher, and no title has replaced it. */
gboolean es_program_is_untitled(const char *const *words);

/* A short name that each start of the program gets again: "app.py", "http.server", or else that of
 * the executable. `executed` is the path that was given to exec, or NULL. */
char *es_program_name(const char *executable, const char *executed, const char *const *words);
