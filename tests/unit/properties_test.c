/* Laws that hold for any histogram and any recording, tried on seeded random ones. What is expected
 * comes from the plain list of values or rows that each was made of. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/fd.h"
#include "base/pool.h"
#include "evalsnoop/abi.h"
#include "recording/load.h"
#include "recording/merge.h"
#include "recording/save.h"
#include "unit.h"
#include "verbs/gc/gc.h"
#include "verbs/opcodes/opcodes.h"
#include "verbs/table.h"

enum {
    SEEDS = 200,
    PARTS = 3,
};

static const char *const verbs[] = {"opcodes", "allocs", "calls", "lines",
                                    "gc",      "gil",    "trace", "profile"};

static guint below(GRand *dice, guint limit)
{
    return g_rand_int(dice) % limit;
}

/* Of any magnitude up to `bits`, and never 0. */
static guint64 any_number(GRand *dice, guint bits)
{
    guint64 number = (guint64)g_rand_int(dice) << 32;
    number |= g_rand_int(dice);
    number >>= 63 - below(dice, bits);
    return MAX(number, 1);
}

static void buckets_tile_the_numbers(void **state)
{
    assert_int_equal(es_bucket_min(0), 0);
    for (guint bucket = 0; bucket < ES_BUCKET_COUNT; bucket++) {
        guint64 min = es_bucket_min(bucket), max = es_bucket_max(bucket);
        assert_int_equal(evalsnoop_bucket(min), bucket);
        assert_int_equal(evalsnoop_bucket(max), bucket);
        assert_int_equal(evalsnoop_bucket(max + 1), bucket + 1);
        assert_true(max - min <= min / 8);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const guint64 *)a > *(const guint64 *)b) -
           (*(const guint64 *)a < *(const guint64 *)b);
}

static void percentiles_of_merged_histograms_are_within_a_sixteenth(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        guint64 values[500];
        guint count = 1 + below(dice, G_N_ELEMENTS(values)), bits = 1 + below(dice, 62);
        EsHistogram *parts[PARTS] = {NULL};
        for (guint i = 0; i < count; i++) {
            values[i] = any_number(dice, bits);
            es_histogram_add(&parts[below(dice, PARTS)], evalsnoop_bucket(values[i]), 1);
        }
        g_autoptr(GArray) all = NULL;
        for (guint i = 0; i < PARTS; i++) {
            es_histogram_merge(&all, parts[i]);
            g_clear_pointer(&parts[i], g_array_unref);
        }
        qsort(values, count, sizeof *values, compare_numbers);
        guint64 previous = 0;
        for (guint percent = 1; percent <= 100; percent++) {
            guint64 exact = values[(count * percent + 99) / 100 - 1];
            guint64 found = es_histogram_percentile(all, percent, values[0], values[count - 1]);
            assert_in_range(found, exact - exact / 16, exact + exact / 16);
            assert_true(found >= previous);
            previous = found;
        }
        assert_int_equal(previous, values[count - 1]);
    }
}

static const char *any_text(GRand *dice)
{
    static const char *const texts[] = {"", "f", "a \"b\"\\", "\n\033[2J", "é€😀", "</script>]}"};
    return es_constant(texts[below(dice, G_N_ELEMENTS(texts))]);
}

static const EsFrame *any_frame(GRand *dice)
{
    EsFrame frame = {.name = any_text(dice)};
    frame.file = any_text(dice);
    frame.image = any_text(dice);
    frame.line = below(dice, 2) * G_MAXUINT32;
    frame.first_line = below(dice, 2);
    frame.kind = below(dice, ES_FRAME_KIND_COUNT);
    return es_frame_intern(&frame);
}

/* Adds the same row to both. Its keys are one of a few sets, so that rows often meet. */
static void add_any_row(GRand *dice, EsTable *part, EsTable *whole)
{
    g_autoptr(GRand) keys = g_rand_new_with_seed(below(dice, 12));
    const EsFrame *frames[3];
    EsStack stack = {frames, below(keys, G_N_ELEMENTS(frames) + 1)};
    for (guint i = 0; i < stack.depth; i++)
        frames[i] = any_frame(keys);
    guint64 time = any_number(dice, 50);
    g_autoptr(GArray) histogram = NULL;
    es_histogram_add(&histogram, evalsnoop_bucket(time), any_number(dice, 20));
    EsCell row[ES_MAX_COLUMNS];
    const EsColumn *columns = es_table_schema(part)->columns;
    for (guint i = 0; columns[i].name; i++) {
        EsColumnKind kind = columns[i].kind;
        row[i] = kind == ES_COLUMN_PROCESS     ? (EsCell){below(keys, 3)}
                 : kind == ES_COLUMN_TEXT      ? (EsCell){.text = any_text(keys)}
                 : kind == ES_COLUMN_NUMBER    ? (EsCell){any_number(keys, 63)}
                 : kind == ES_COLUMN_STACK     ? (EsCell){.stack = &stack}
                 : kind == ES_COLUMN_SUM       ? (EsCell){any_number(dice, 54)}
                 : kind == ES_COLUMN_HISTOGRAM ? (EsCell){.histogram = histogram}
                                               : (EsCell){time};
    }
    es_table_add(part, row);
    es_table_add(whole, row);
}

/* `whole` has had all the rows and losses of the parts, directly. */
typedef struct {
    EsRecording *whole, *parts[PARTS];
} Split;

static void split_clear(Split *split)
{
    es_recording_free(split->whole);
    for (guint i = 0; i < PARTS; i++)
        es_recording_free(split->parts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Split, split_clear)

static EsRecording *new_recording(guint seed)
{
    EsRecording *recording = es_recording_new(es_contents_named(verbs[seed % G_N_ELEMENTS(verbs)]));
    es_recording_add_process(recording, 1, "python3 -c \"\t\"", "CPython 3.13.5");
    es_recording_add_process(recording, 2, "", "MicroPython");
    return recording;
}

static Split any_split(guint seed)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    Split split = {new_recording(seed)};
    for (guint p = 0; p < PARTS; p++) {
        EsRecording *part = split.parts[p] = new_recording(seed);
        for (guint t = 0; t < part->tables->len; t++)
            for (guint rows = below(dice, 16); rows; rows--)
                add_any_row(dice, part->tables->pdata[t], split.whole->tables->pdata[t]);
        EsLoss reason = below(dice, 3);
        guint64 lost = any_number(dice, 40);
        es_recording_lose(part, reason, lost);
        es_recording_lose(split.whole, reason, lost);
    }
    return split;
}

static char *save(EsRecording *const *recordings, guint count)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (guint i = 0; i < count; i++)
        es_recording_save(recordings[i], out);
    fclose(out);
    return text;
}

static EsRecording *save_and_load(EsRecording *const *recordings, guint count)
{
    g_autofree char *text = save(recordings, count);
    g_auto(EsFd) file = memfd_create("recording", MFD_CLOEXEC);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    EsRecording *loaded =
        es_recording_load((const char *[]){path, NULL}, es_contents_named, NULL, NULL);
    assert_non_null(loaded);
    return loaded;
}

static void assert_same_bins(const EsHistogram *a, const EsHistogram *b)
{
    assert_int_equal(a->len, b->len);
    for (guint i = 0; i < a->len; i++) {
        assert_int_equal(g_array_index(a, EsBin, i).bucket, g_array_index(b, EsBin, i).bucket);
        assert_int_equal(g_array_index(a, EsBin, i).count, g_array_index(b, EsBin, i).count);
    }
}

/* Cell by cell, since the saved texts would hide what saving leaves out. */
static void assert_same(EsRecording *a, EsRecording *b)
{
    for (guint t = 0; t < a->tables->len; t++) {
        const GPtrArray *rows = es_table_rows(a->tables->pdata[t]);
        const EsColumn *columns = es_table_schema(a->tables->pdata[t])->columns;
        assert_int_equal(rows->len, es_table_size(b->tables->pdata[t]));
        for (guint r = 0; r < rows->len; r++) {
            const EsCell *row = rows->pdata[r], *other = es_table_find(b->tables->pdata[t], row);
            assert_non_null(other);
            for (guint i = 0; columns[i].name; i++) {
                if (columns[i].kind == ES_COLUMN_HISTOGRAM)
                    assert_same_bins(row[i].histogram, other[i].histogram);
                else if (columns[i].kind >= ES_COLUMN_SUM)
                    assert_int_equal(row[i].number, other[i].number);
            }
        }
    }
    g_autofree char *first = save(&a, 1);
    g_autofree char *second = save(&b, 1);
    assert_string_equal(first, second);
}

static void a_recording_survives_saving_and_loading(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_auto(Split) split = any_split(seed);
        g_autoptr(EsRecording) loaded = save_and_load(&split.whole, 1);
        assert_same(split.whole, loaded);
    }
}

static void parts_merge_to_the_whole_in_any_order_and_grouping(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_auto(Split) split = any_split(seed);
        g_autoptr(EsRecording) from_files = save_and_load(split.parts, PARTS);
        assert_same(split.whole, from_files);
        guint first = seed % PARTS, step = 1 + seed / PARTS % 2;
        EsRecording *middle = split.parts[(first + step) % PARTS];
        es_recording_merge(middle, split.parts[(first + 2 * step) % PARTS], G_MAXUINT);
        es_recording_merge(split.parts[first], middle, G_MAXUINT);
        assert_same(split.whole, split.parts[first]);
    }
}

static void what_a_full_table_drops_is_counted_as_lost(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed += G_N_ELEMENTS(verbs)) {
        g_auto(Split) split = any_split(seed);
        g_autoptr(EsRecording) small = new_recording(seed);
        for (guint p = 0; p < PARTS; p++)
            es_recording_add_rows(small, split.parts[p]->tables->pdata[0], 1, 2);
        const guint64 *lost = g_tree_lookup(small->lost, "table_full");
        assert_in_range(es_table_size(small->tables->pdata[0]), 0, 2);
        assert_int_equal(es_table_total(small->tables->pdata[0], ES_OPCODE_COUNT) +
                             (lost ? *lost : 0),
                         es_table_total(split.whole->tables->pdata[0], ES_OPCODE_COUNT));
    }
}

static void scaling_keeps_a_histogram_as_large_as_its_count(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        g_random_set_seed(seed);
        EsCell row[ES_MAX_COLUMNS] = {{0}};
        g_autoptr(GArray) histogram = NULL;
        guint calls = row[ES_GENERATION_COLLECTIONS].number = 1 + below(dice, 100);
        for (guint i = 0; i < calls; i++)
            es_histogram_add(&histogram, below(dice, 40), 1);
        row[ES_GENERATION_HISTOGRAM].histogram = histogram;
        g_autoptr(EsTable) table = es_table_new(&es_generations_schema);
        es_table_add(table, row);
        g_autoptr(EsRecording) scaled = es_recording_new(&es_gc_verb.contents);
        double scale = g_rand_double_range(dice, 1, 20);
        es_recording_add_rows(scaled, table, scale, G_MAXUINT);

        const EsCell *result = es_table_find(scaled->tables->pdata[0], row);
        const EsHistogram *bins = result[ES_GENERATION_HISTOGRAM].histogram;
        guint64 total = 0;
        for (guint i = 0; i < bins->len; i++)
            total += g_array_index(bins, EsBin, i).count;
        assert_int_equal(total, result[ES_GENERATION_COLLECTIONS].number);
        assert_in_range(total, (guint64)(calls * scale), (guint64)(calls * scale) + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_tile_the_numbers),
        cmocka_unit_test(percentiles_of_merged_histograms_are_within_a_sixteenth),
        cmocka_unit_test(a_recording_survives_saving_and_loading),
        cmocka_unit_test(parts_merge_to_the_whole_in_any_order_and_grouping),
        cmocka_unit_test(what_a_full_table_drops_is_counted_as_lost),
        cmocka_unit_test(scaling_keeps_a_histogram_as_large_as_its_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
