#include "export/diff/latency.h"

#include "base/error.h"
#include "base/text.h"
#include "evalsnoop/abi.h"
#include "export/paths.h"
#include "export/text/sort.h"
#include "recording/columns.h"

enum {
    NAME = 1,
    FILE_NAME,
    TOTAL,
    SHORTEST,
    LONGEST,
    HISTOGRAM,
};

// clang-format off
/* A percentile needs enough values for it not to be simply the longest. */
const EsLatency es_latencies[] = {
    {{"mean_ns", ES_COLUMN_NUMBER, "Mean", "The time for each one: the total over the count.",
      .sort_key = "per-call"}, 0, 10},
    {{"p50_ns", ES_COLUMN_NUMBER, "P50", "The median, good to 6.25%."}, 50, 10},
    {{"p90_ns", ES_COLUMN_NUMBER, "P90", "The 90th percentile, good to 6.25%."}, 90, 10},
    {{"p99_ns", ES_COLUMN_NUMBER, "P99", "The 99th percentile, good to 6.25%."}, 99, 100},
    {{NULL}},
};

static const EsSchema side_schema = {
    "side",
    .columns = {PROCESS, TEXT("name", ""), TEXT("file", ""), SUM("total_ns", ""),
                LATENCIES(SHORTEST, "")},
};

#define FIGURE(...) SUM(__VA_ARGS__, .traits = ES_COLUMN_OVERLAPS)

const EsSchema es_latency_changes_schema = {
    "changes", "Changes", "Rows are matched by name and file, since edits move their lines.",
    .rank = ES_CHANGE_AFTER,
    .columns = {
        PROCESS,
        [ES_CHANGE_NAME] = TEXT("name", "Name"),
        [ES_CHANGE_FILE] = TEXT("file", "File"),
        [ES_CHANGE_STATUS] = TEXT("status", "Status", .traits = ES_COLUMN_QUALIFIES),
        [ES_CHANGE_BEFORE] = FIGURE("before", "Before", "In the first recording."),
        [ES_CHANGE_AFTER] = FIGURE("after", "After", "In the second recording."),
        [ES_CHANGE_BEFORE_AT_MOST] = FIGURE("before_at_most", "Before, at most", NULL),
        [ES_CHANGE_AFTER_AT_LEAST] = FIGURE("after_at_least", "After, at least", NULL),
        [ES_CHANGE_COUNT_BEFORE] = SUM("count_before", "Count",
            "How many calls, pauses or waits before and after rest on.",
            .traits = ES_COLUMN_EVIDENCE),
        [ES_CHANGE_COUNT_AFTER] = SUM("count_after", "Count after", .traits = ES_COLUMN_EVIDENCE),
    },
};
// clang-format on

const EsLatency *es_latency_named(const char *weight)
{
    for (const EsLatency *latency = es_latencies; latency->about.name; latency++)
        if (es_column_has_key(&latency->about, weight))
            return latency;
    return NULL;
}

gboolean es_has_latencies(const EsSchema *schema)
{
    return es_column_of_kind(schema, ES_COLUMN_HISTOGRAM) != 0;
}

/* One recording's rows as they are matched, and all of them as one. */
typedef struct {
    EsTable *each, *all;
} Side;

/* A table with a histogram is ranked by the sum of the times that are in it. */
static Side side_of(const EsTable *table, const EsDiffConfig *config)
{
    const EsSchema *schema = es_table_schema(table);
    guint histogram = es_column_of_kind(schema, ES_COLUMN_HISTOGRAM);
    guint tid = es_column_named(schema, "tid"), name = es_column_named(schema, "name");
    Side side = {es_table_new(&side_schema), es_table_new(&side_schema)};
    g_autoptr(EsPaths) paths = es_paths_new(schema, 0);
    for (guint r = 0; r < es_table_size(table); r++) {
        const EsCell *row = es_table_rows(table)->pdata[r];
        /* Thread ids differ from run to run, so a thread is known by its name. */
        const EsFrame *frame =
            tid ? es_marker_frame(row[name].text) : es_path_of(paths, row)->frames[0];
        if (!row[histogram].histogram || !es_frame_is_selected(frame, config->functions))
            continue;
        EsCell matched[] = {{0},
                            {.text = frame->name},
                            {.text = es_diff_file(config, frame->file)},
                            row[schema->rank],
                            row[histogram - 2],
                            row[histogram - 1],
                            row[histogram]};
        es_table_add(side.each, matched);
        matched[NAME].text = matched[FILE_NAME].text = es_intern("");
        es_table_add(side.all, matched);
    }
    return side;
}

typedef struct {
    guint64 value, least, most, count;
} Reading;

/* `row` may be NULL. */
static Reading reading_of(const EsCell *row, const EsLatency *latency)
{
    guint64 count = 0;
    for (guint i = 0; row && row[HISTOGRAM].histogram && i < row[HISTOGRAM].histogram->len; i++)
        count += g_array_index(row[HISTOGRAM].histogram, EsBin, i).count;
    if (!count)
        return (Reading){0};
    if (!latency->percent) {
        guint64 mean = row[TOTAL].number / count;
        return (Reading){mean, mean, mean, count};
    }
    guint64 value = es_row_percentile(row, HISTOGRAM, latency->percent);
    guint bucket = MIN(evalsnoop_bucket(value), ES_BUCKET_COUNT - 1);
    return (Reading){value, MAX(es_bucket_min(bucket), row[SHORTEST].number),
                     MIN(es_bucket_max(bucket), row[LONGEST].number), count};
}

static void add_changes(EsTable *changes, const Side *sides, const EsLatency *latency)
{
    for (guint side = 0; side < 2; side++) {
        for (guint r = 0; r < es_table_size(sides[side].each); r++) {
            const EsCell *row = es_table_rows(sides[side].each)->pdata[r];
            const EsCell *older = es_table_find(sides[0].each, row);
            const EsCell *newer = es_table_find(sides[1].each, row);
            Reading then = reading_of(older, latency), now = reading_of(newer, latency);
            const char *status = es_intern(!newer ? "gone" : !older ? "new" : "");
            if (!side || !older)
                es_table_add(changes, (EsCell[]){{0},
                                                 row[NAME],
                                                 row[FILE_NAME],
                                                 {.text = status},
                                                 {then.value},
                                                 {now.value},
                                                 {then.most},
                                                 {now.least},
                                                 {then.count},
                                                 {now.count}});
        }
    }
}

EsRecording *es_diff_latencies(const EsRecording *before, const EsRecording *after,
                               const EsDiffConfig *config, const EsView *view)
{
    const EsLatency *latency = es_latency_named(view->weight);
    const EsSchema *const *schema = after->contents->schemas;
    while (!es_has_latencies(*schema))
        schema++;
    Side sides[] = {side_of(es_recording_table(before, *schema), config),
                    side_of(es_recording_table(after, *schema), config)};
    EsRecording *diff = es_diff_of_wholes(before, after);
    diff->compared = &latency->about;
    g_ptr_array_add(diff->tables, es_table_new(&es_latency_changes_schema));
    add_changes(diff->tables->pdata[0], sides, latency);
    Reading all[2];
    for (guint side = 0; side < 2; side++) {
        const GPtrArray *rows = es_table_rows(sides[side].all);
        all[side] = reading_of(rows->len ? rows->pdata[0] : NULL, latency);
        es_table_free(sides[side].each);
        es_table_free(sides[side].all);
    }
    json_object_update_new(
        diff->settings,
        json_pack("{ss ss ss sb sb sI sI s[II] si s[]}", "verb", after->contents->verb, "table",
                  (*schema)->name, "weight", latency->about.name, "normalize", FALSE, "estimated",
                  FALSE, "before", (json_int_t)all[0].value, "after", (json_int_t)all[1].value,
                  "counts", (json_int_t)all[0].count, (json_int_t)all[1].count, "fewest",
                  (int)latency->fewest, "warnings"));
    return diff;
}

/* The guard */

static guint fewest_of(const EsRecording *diff)
{
    return es_latency_named(diff->compared->name)->fewest;
}

gboolean es_latency_is_judged(const EsRecording *diff, const EsCell *row)
{
    return (json_int_t)MIN(row[ES_CHANGE_COUNT_BEFORE].number, row[ES_CHANGE_COUNT_AFTER].number) >=
           json_integer_value(json_object_get(diff->settings, "fewest"));
}

static gboolean fail_too_few(const EsRecording *diff, const char *glob, GError **error)
{
    return es_fail(error, "record a longer run, or guard a sum such as --weight total_ns",
                   "%s needs a count of %u in both recordings, and no row%s%s%s has that",
                   diff->compared->name, fewest_of(diff), glob ? " of -f '" : "", glob ? glob : "",
                   glob ? "'" : "");
}

static gboolean check_judged(const EsRecording *diff, const char *glob, GError **error)
{
    const GPtrArray *rows = es_table_rows(diff->tables->pdata[0]);
    gboolean has_match = FALSE;
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        if (glob && !es_frame_matches(&(EsFrame){row[NAME].text, row[FILE_NAME].text}, glob))
            continue;
        if (es_latency_is_judged(diff, row))
            return TRUE;
        has_match = TRUE;
    }
    /* A glob may name a folder that --strip has taken away. Others are doubted elsewhere. */
    return (glob && !has_match) || fail_too_few(diff, glob, error);
}

static double growth_of(const EsCell *row)
{
    double then = (double)MAX(row[ES_CHANGE_BEFORE].number, 1);
    return ((double)row[ES_CHANGE_AFTER].number - then) * 100 / then;
}

/* Two times that are all but equal can fall into neighbouring buckets, whose middles differ by up
 * to 12%. So such a step is no proof of growth. */
static gboolean surely_grew(const EsCell *row)
{
    return row[ES_CHANGE_AFTER_AT_LEAST].number > row[ES_CHANGE_BEFORE_AT_MOST].number + 1;
}

gboolean es_guard_latencies(const EsRecording *diff, const char *const *globs, double percent,
                            GError **error)
{
    const GPtrArray *rows = es_table_rows(diff->tables->pdata[0]);
    const EsCell *worst = NULL;
    guint judged = 0, grown = 0, unsure = 0;
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        judged += es_latency_is_judged(diff, row);
        if (!es_latency_is_judged(diff, row) || growth_of(row) <= percent)
            continue;
        ++*(surely_grew(row) ? &grown : &unsure);
        if (surely_grew(row) && (!worst || growth_of(row) > growth_of(worst)))
            worst = row;
    }
    g_autofree char *guarded = es_text_counted(judged, "row{s}");
    es_say("guarding %s of %s, each by itself; %u more had a count under %u", diff->compared->name,
           guarded, rows->len - judged, fewest_of(diff));
    if (unsure)
        es_say("warning: %u of them grew by just one step of the histogram, which is too little "
               "to tell; --weight mean_ns is exact",
               unsure);
    g_autofree char *others = g_strdup_printf(", as did %u more", grown - 1);
    if (worst)
        return es_fail(error, NULL, "%s of %s grew from %s to %s, which is more than %g%%%s",
                       diff->compared->name, worst[NAME].text,
                       es_show_duration(worst[ES_CHANGE_BEFORE].number).text,
                       es_show_duration(worst[ES_CHANGE_AFTER].number).text, percent,
                       grown > 1 ? others : "");
    for (; globs && *globs; globs++)
        if (!check_judged(diff, *globs, error))
            return FALSE;
    return check_judged(diff, NULL, error);
}
