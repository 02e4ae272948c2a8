#include "export/text/histogram.h"

#include "base/units.h"
#include "evalsnoop/abi.h"
#include "export/text/grid.h"

enum {
    PREFERRED_ROWS = 16,
};

void es_print_histogram(const EsHistogram *histogram, FILE *out)
{
    if (!histogram || !histogram->len)
        return;
    guint first = g_array_index(histogram, EsBin, 0).bucket;
    guint last = g_array_index(histogram, EsBin, histogram->len - 1).bucket;
    guint step = 1;
    while (step < EVALSNOOP_OCTAVE_BUCKETS && (last - first) / step >= PREFERRED_ROWS)
        step *= 2;

    guint64 counts[ES_BUCKET_COUNT] = {0}, largest = 0;
    for (guint i = 0; i < histogram->len; i++) {
        const EsBin *bin = &g_array_index(histogram, EsBin, i);
        counts[bin->bucket / step] += bin->count;
        largest = MAX(largest, counts[bin->bucket / step]);
    }
    g_autoptr(EsGrid) grid = es_grid_new(">FROM|>BELOW|>COUNT|");
    for (guint row = first / step; row <= last / step; row++) {
        es_grid_add(grid, es_show_duration(es_bucket_min(row * step)).text);
        es_grid_add(grid, es_show_duration(es_bucket_min((row + 1) * step)).text);
        es_grid_add(grid, es_show_count(counts[row]).text);
        es_grid_add_bar(grid, counts[row], largest);
    }
    es_grid_print(grid, 0, out);
}
