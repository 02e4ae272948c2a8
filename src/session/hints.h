/* Remedies that name a verb or a flag, for the errors of target/, which knows neither. */
#pragma once

#include "base/error.h"

#define ES_FIND_PID_HINT "`evalsnoop list` shows the interpreters that are running"

/* es_proc_check_pid() and es_host_check_probing(), with their remedies. */
gboolean es_check_pid(guint pid, GError **error);
gboolean es_check_probing(GError **error);
