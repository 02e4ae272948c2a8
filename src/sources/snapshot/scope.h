/* The processes of a scope as they are now, found through /proc alone. */
#pragma once

#include "session/source.h"

/* Their PIDs (guint), in rising order. The scope must not be a command. */
GArray *es_scope_pids(const EsScope *scope, GError **error);
