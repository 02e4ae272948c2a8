/* `evalsnoop --complete WORD...` is what the completion of every shell asks, so they all follow the
 * tables of commands and options. The words are those after the program's name, and the last is the
 * one being typed.
 *
 * The first line of the answer says what belongs there. The shell finds `files`, `programs` and
 * `pids` by itself. After `words` comes a line for each that fits, with a tab before any meaning.
 */
#pragma once

#include "cli/command.h"

/* `commands` has an EsCommand for each. */
void es_complete(const GArray *commands, char *const *words);
