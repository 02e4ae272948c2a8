/* Running totals, in Prometheus's text format. They are kept by name, never by process, and nothing
 * is ever removed, so no counter falls. */
#pragma once

#include "recording/recording.h"

enum {
    ES_FEWEST_SERIES = 500,
};

typedef struct EsMetrics EsMetrics;

EsMetrics *es_metrics_new(guint max_series);
void es_metrics_free(EsMetrics *metrics);

/* `capture` labels its loss. A table must be estimated in every call or in none. */
void es_metrics_add(EsMetrics *metrics, const EsRecording *whole, const char *capture,
                    gboolean estimated);

void es_metrics_write(const EsMetrics *metrics, GString *out);

/* Writes the HELP and TYPE lines of a metric. Its name gets the prefix "evalsnoop_". */
void es_metrics_write_heading(const char *name, const char *type, const char *help, GString *out);
