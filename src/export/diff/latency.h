/* Compares latencies: a percentile, or the mean. These do not add up, so each function, generation
 * or thread is compared by itself, after the histograms of its rows have been merged. */
#pragma once

#include "export/diff/diff.h"

typedef struct {
    EsColumn about;
    guint percent; /* 0 for the mean */
    guint fewest;  /* the count that each side needs for the figure to be judged */
} EsLatency;

extern const EsLatency es_latencies[]; /* ended by one with no name */

/* The one that a value of --weight names, or NULL. */
const EsLatency *es_latency_named(const char *weight);

gboolean es_has_latencies(const EsSchema *schema);

/* Its first columns are those of es_changes_schema. */
extern const EsSchema es_latency_changes_schema;
enum {
    ES_CHANGE_BEFORE_AT_MOST = ES_CHANGE_AFTER + 1,
    ES_CHANGE_AFTER_AT_LEAST,
    ES_CHANGE_COUNT_BEFORE, /* where es_stack_changes_schema has its samples */
    ES_CHANGE_COUNT_AFTER,
};

/* es_diff() for a view whose weight is a latency. */
EsRecording *es_diff_latencies(const EsRecording *before, const EsRecording *after,
                               const EsDiffConfig *config, const EsView *view);

/* Whether both sides of a row of changes rest on enough. */
gboolean es_latency_is_judged(const EsRecording *diff, const EsCell *row);

/* Fails if any row that can be judged grew by more than `percent`, or if there is no such row, or
 * none for one of the `globs`. Says what it guarded. */
gboolean es_guard_latencies(const EsRecording *diff, const char *const *globs, double percent,
                            GError **error);
