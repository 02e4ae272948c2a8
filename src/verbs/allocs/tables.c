#include "recording/columns.h"
#include "verbs/allocs/allocs.h"

// clang-format off
#define TYPE_NAME                            \
    PROCESS,                                 \
    [ES_TYPE_NAME] = TEXT("name", "Type"),   \
    [ES_TYPE_MODULE] = TEXT("module", "Module")

const EsSchema es_types_schema = {
    "types", "Objects created, by type",
    "An exact count of objects. The buffers that they point to are requests, and are not here.",
    .rank = ES_TYPE_COUNT, .profile_weight = ES_TYPE_COUNT,
    .columns = {
        TYPE_NAME,
        [ES_TYPE_COUNT] = SUM("count", "Objects",
            "Objects created, whether from the allocator or from a free list.",
            "object{s} created", .sort_key = "count"),
        [ES_TYPE_BYTES] = SUM("bytes", "Object bytes",
            "The objects' own blocks, without the buffers that hold a list's items or a "
            "dictionary's keys.", "in new objects", .sort_key = "bytes"),
    },
};

const EsSchema es_sizes_schema = {
    "sizes", "Allocator requests, by size",
    "An exact count of requests to Python's allocator, for objects and for their buffers.",
    .rank = ES_SIZE_COUNT,
    .columns = {
        PROCESS,
        [ES_SIZE_MAX_BYTES] = NUMBER("max_bytes", "Size up to"),
        [ES_SIZE_COUNT] = SUM("count", "Requests",
            "Requests to the allocator, reallocations included.", "allocator request{s}"),
        [ES_SIZE_BYTES] = SUM("bytes", "Requested",
            "The bytes asked for, freed since or not. A reallocation counts at its whole new size.",
            "requested"),
    },
};

const EsSchema es_live_schema = {
    "live", "Objects still alive, by type",
    "An exact count of the objects that were created while tracing and have not been freed.",
    .rank = ES_TYPE_BYTES,
    .columns = {
        TYPE_NAME,
        [ES_TYPE_COUNT] = SUM("count", "Live objects", "Objects created and not freed.",
            "object{s} created and still alive"),
        [ES_TYPE_BYTES] = SUM("bytes", "Live object bytes",
            "The live objects' own blocks, without their buffers.", "in live objects"),
    },
};

#define AT_PEAK .traits = ES_COLUMN_ESTIMATED | ES_COLUMN_RARE, .samples = ES_SITE_PEAK_SAMPLES

const EsSchema es_sites_schema = {
    "stacks", "Where memory was allocated (estimated from samples)",
    "Allocator requests are sampled by their bytes, and scaled up. Requests include buffers, "
    "and leave out objects from free lists, so they do not add up to the bytes of objects.",
    .rank = ES_SITE_BYTES, .preferred = {{.column = ES_SITE_PEAK_BYTES}},
    .columns = {
        PROCESS,
        [ES_SITE_FRAMES] = FRAMES,
        [ES_SITE_LIVE_BYTES] = SUM("live_bytes", "Still held",
            "An estimate of the bytes that were requested here and have not been freed.",
            ESTIMATE(ES_SITE_LIVE_SAMPLES)),
        [ES_SITE_LIVE_COUNT] = SUM("live_count", "Blocks held",
            "An estimate of the requests made here that have not been freed.",
            ESTIMATE(ES_SITE_LIVE_SAMPLES)),
        [ES_SITE_BYTES] = SUM("bytes", "Requested",
            "An estimate of the bytes that were requested here, freed since or not.",
            ESTIMATE(ES_SITE_SAMPLES)),
        [ES_SITE_COUNT] = SUM("count", "Requests", "An estimate of the requests made here.",
            ESTIMATE(ES_SITE_SAMPLES)),
        [ES_SITE_SAMPLES] = SAMPLES("samples", "Samples", "the estimate"),
        [ES_SITE_LIVE_SAMPLES] = SAMPLES("live_samples", "Samples", "the estimate"),
        [ES_SITE_PEAK_BYTES] = SUM("peak_bytes", "Held at peak",
            "An estimate of the bytes that were requested here and not yet freed when their "
            "process held most.", AT_PEAK),
        [ES_SITE_PEAK_COUNT] = SUM("peak_count", "Blocks at peak",
            "An estimate of the requests made here that were not yet freed then.", AT_PEAK),
        [ES_SITE_PEAK_SAMPLES] = SUM("peak_samples", "Samples", SAMPLES_MEANING("the estimate"),
            .traits = ES_COLUMN_EVIDENCE | ES_COLUMN_RARE),
    },
};

const EsSchema es_peaks_schema = {
    "peaks", "When most memory was held", "Each process has a peak of its own.",
    .rank = ES_PEAK_HELD, .is_by_process = TRUE,
    .columns = {
        PROCESS,
        [ES_PEAK_UNIX_TIME] = NUMBER("time_unix_ns", "Clock", "The time of the peak.",
            .traits = ES_COLUMN_QUALIFIES | ES_COLUMN_MINOR),
        [ES_PEAK_HELD] = SUM("peak_bytes", "Held at peak",
            "An estimate of the most bytes that had been requested while tracing and not yet "
            "freed. The peaks of several processes are added up.", "held at the peak",
            .traits = ES_COLUMN_ESTIMATED),
        [ES_PEAK_RESIDENT] = SUM("resident_bytes", "Most resident",
            "The most RAM that a process had. That includes code, older data, and what C libraries "
            "take for themselves."),
        [ES_PEAK_TIME] = {"time_ns", ES_COLUMN_MAX, "Peak after",
            "The time from the start of tracing to the peak.", .known_if = ES_PEAK_HELD},
    },
};

const EsSchema es_levels_schema = {
    "levels", "Memory over time",
    "The highest levels in each step of time. Held bytes are those that Python requested while "
    "tracing, and are estimated from samples.",
    .rank = ES_LEVEL_TIME, .preferred = {{.column = ES_LEVEL_HELD}}, .is_by_process = TRUE,
    .is_series = TRUE,
    .columns = {
        PROCESS,
        [ES_LEVEL_TIME] = NUMBER("time_ns", "After", "When the step began, since tracing did."),
        [ES_LEVEL_HELD] = {"held_bytes", ES_COLUMN_MAX, "Held",
            "An estimate of the most bytes that were held.", .traits = ES_COLUMN_ESTIMATED},
        [ES_LEVEL_RESIDENT] = {"resident_bytes", ES_COLUMN_MAX, "Resident",
            "The most RAM that the process was seen to have.", .known_if = ES_LEVEL_RESIDENT},
    },
};
// clang-format on

EsTable *es_sites_only(const EsTable *sites, guint bytes, guint count)
{
    EsTable *copy = es_table_new(&es_sites_schema);
    guint samples = es_sites_schema.columns[bytes].samples;
    const GPtrArray *rows = es_table_rows(sites);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        EsCell kept[ES_MAX_COLUMNS] = {[ES_SITE_FRAMES] = row[ES_SITE_FRAMES]};
        kept[bytes] = row[bytes];
        kept[count] = row[count];
        kept[samples] = row[samples];
        if (row[bytes].number)
            es_table_add(copy, kept);
    }
    return copy;
}
