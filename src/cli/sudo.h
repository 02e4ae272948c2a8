/* The command line that repeats this run under sudo. sudo has a PATH of its own, so "use sudo"
 * alone would not find an evalsnoop in a virtual environment, and would launch the system's Python.
 */
#pragma once

#include "cli/parser.h"

/* NULL if this is root already. */
char *es_sudo_command(const EsParser *parser);
