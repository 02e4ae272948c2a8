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

const EsSchema es_sites_schema = {
    "stacks", "Where memory was allocated (estimated from samples)",
    "Allocator requests are sampled by their bytes, and scaled up. Requests include buffers, "
    "and leave out objects from free lists, so they do not add up to the bytes of objects.",
    .rank = ES_SITE_BYTES,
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
