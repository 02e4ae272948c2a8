/* The running totals of one service, in Prometheus's text format. They are kept by name, never by
 * process, and nothing is ever removed from them, so no counter falls. */
#pragma once

#include "recording/recording.h"

/* The label of the series that are of no one service. */
#define ES_HOST_LABEL "service=\"[host]\""

enum {
    ES_FEWEST_SERIES = 500,
    ES_MAX_CONTAINER_SERIES = 128, /* they are set aside from a service's --max-series */
};

typedef struct EsMetrics EsMetrics;

EsMetrics *es_metrics_new(const char *service, guint max_series);
void es_metrics_free(EsMetrics *metrics);

/* The label `service` and its value, as they are written. */
const char *es_metrics_label(const EsMetrics *metrics);

/* `table` has the service's rows of a table of `part`. It must be estimated in every call or in
 * none. */
void es_metrics_add(EsMetrics *metrics, const EsRecording *part, const EsTable *table,
                    gboolean estimated);

/* `all` holds the EsMetrics of several services. */
void es_metrics_write(const GPtrArray *all, GString *out);

/* Writes the HELP and TYPE lines of a metric. Its name gets the prefix "evalsnoop_". */
void es_metrics_write_heading(const char *name, const char *type, const char *help, GString *out);

/* Appends a label to a list of them. A long value is cut. */
void es_labels_add(GString *labels, const char *name, const char *value);
