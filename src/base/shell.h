/* Commands for the user to paste into a shell. */
#pragma once

#include <glib.h>

/* Appends the word as it would be typed, after a space unless it is the first. What is appended is
 * safe for a terminal. Returns `command`. */
GString *es_shell_add_word(GString *command, const char *word);
