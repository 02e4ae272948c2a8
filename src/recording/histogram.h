/* A sparse log-linear histogram, with the buckets of evalsnoop_bucket(). A bucket is at most an
 * eighth as wide as its lower bound, so its middle is within 6.25% of every value in it. */
#pragma once

#include <glib.h>

enum {
    ES_BUCKET_COUNT = 480, /* enough for any 62-bit value */
};

typedef struct {
    guint bucket;
    guint64 count;
} EsBin;

/* EsBins in rising order. NULL is the empty histogram. */
typedef GArray EsHistogram;

guint64 es_bucket_min(guint bucket);
guint64 es_bucket_max(guint bucket);

void es_histogram_add(EsHistogram **histogram, guint bucket, guint64 count);
void es_histogram_merge(EsHistogram **into, const EsHistogram *from);

/* The nearest-rank percentile, kept within the exact extremes `min` and `max`. */
guint64 es_histogram_percentile(const EsHistogram *histogram, guint percent, guint64 min,
                                guint64 max);
