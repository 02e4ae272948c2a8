/* Tracing a probed program of our own, from its launch to the report. */
#pragma once

#include <glib.h>

/* Fails, with the remedy, unless its calls are counted exactly. `keeps_last_counts` says whether
 * that also holds for those that it had not sent when it was killed. */
gboolean es_selftest(gboolean *keeps_last_counts, GError **error);
