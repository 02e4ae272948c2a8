/* The columns that reports work out from a table's own. Text reports and the page take their words
 * from here, as they take those of the other columns from the schemas. */
#pragma once

#include "recording/recording.h"

typedef enum {
    ES_DERIVED_SELF,
    ES_DERIVED_SELF_TIME,
    ES_DERIVED_CUMULATIVE,
    ES_DERIVED_SELF_SAMPLES,
    ES_DERIVED_SAMPLES,
    ES_DERIVED_SHARE,
    ES_DERIVED_BAR,
    ES_DERIVED_P50,
    ES_DERIVED_P90,
    ES_DERIVED_P99,
    ES_DERIVED_FUNCTION,
    ES_DERIVED_IMAGE,
    ES_DERIVED_WHERE,
    ES_DERIVED_LINE,
    ES_DERIVED_CALLED_FROM,
    ES_DERIVED_CHANGE,
    ES_DERIVED_PERCENT,
    ES_DERIVED_BOTH_SAMPLES,
    ES_DERIVED_RAN,
    ES_DERIVED_MISSED,
    ES_DERIVED_COVERAGE,
    ES_DERIVED_COUNT,
} EsDerived;

extern const EsColumn es_derived[ES_DERIVED_COUNT];

/* One figure of a report's headline, such as the 12 of "12 waits for the GIL". */
typedef struct {
    const EsColumn *column;
    guint64 total;
    gboolean is_estimate;
} EsHeadline;

/* An EsHeadline for each column of the table that has a total; counts come first. */
GArray *es_headlines_of(const EsRecording *recording, const EsTable *table);
