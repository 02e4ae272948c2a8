/* What to tell the user about a stock interpreter that lacks the agent. */
#pragma once

#include "session/source.h"

/* The words that follow "restart it", for this process to load the agent. The caller frees them. */
char *es_how_to_restart(guint pid);

/* Gives the error of a process that lacks the agent a hint, with the commands that will work. */
void es_add_ways_in(GError **error, const EsScope *scope, const EsProcess *process);

/* If the agent's files cannot be unpacked, adds that to the error. Returns FALSE. */
gboolean es_explain_no_preload(GError **error);
