#include "recording/histogram.h"

#include "evalsnoop/abi.h"

guint64 es_bucket_min(guint bucket)
{
    guint octave = bucket / EVALSNOOP_OCTAVE_BUCKETS;
    guint64 step = bucket % EVALSNOOP_OCTAVE_BUCKETS;
    return octave ? (EVALSNOOP_OCTAVE_BUCKETS + step) << (octave - 1) : step;
}

guint64 es_bucket_max(guint bucket)
{
    return es_bucket_min(bucket + 1) - 1;
}

void es_histogram_add(EsHistogram **histogram, guint bucket, guint64 count)
{
    if (!count)
        return;
    if (!*histogram)
        *histogram = g_array_new(FALSE, FALSE, sizeof(EsBin));
    EsHistogram *bins = *histogram;
    bucket = MIN(bucket, ES_BUCKET_COUNT - 1);
    guint at = bins->len;
    while (at && g_array_index(bins, EsBin, at - 1).bucket >= bucket)
        at--;
    if (at < bins->len && g_array_index(bins, EsBin, at).bucket == bucket)
        g_array_index(bins, EsBin, at).count += count;
    else
        g_array_insert_vals(bins, at, &(EsBin){bucket, count}, 1);
}

void es_histogram_merge(EsHistogram **into, const EsHistogram *from)
{
    for (guint i = 0; from && i < from->len; i++) {
        const EsBin *bin = &g_array_index(from, EsBin, i);
        es_histogram_add(into, bin->bucket, bin->count);
    }
}

guint64 es_histogram_percentile(const EsHistogram *histogram, guint percent, guint64 min,
                                guint64 max)
{
    guint64 total = 0;
    for (guint i = 0; histogram && i < histogram->len; i++)
        total += g_array_index(histogram, EsBin, i).count;
    if (!total)
        return 0;
    guint64 rank = total / 100 * percent + (total % 100 * percent + 99) / 100;
    if (rank >= total)
        return max;
    if (rank <= 1)
        return min;
    const EsBin *bin = &g_array_index(histogram, EsBin, 0);
    for (; rank > bin->count; bin++)
        rank -= bin->count;
    guint64 middle = (es_bucket_min(bin->bucket) + es_bucket_max(bin->bucket)) / 2;
    return CLAMP(middle, min, max);
}
