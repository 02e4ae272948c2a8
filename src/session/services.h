/* Finds the running interpreters of a service. */
#pragma once

#include <glib.h>

/* Their PIDs (guint), in rising order. If there are none, it fails and names the services that
 * there are. */
GArray *es_service_pids(const char *name, GError **error);
