#include "unit.h"

#include <stdlib.h>

#include "base/pool.h"
#include "evalsnoop/abi.h"
#include "verbs/calls/calls.h"

static void buckets_tile_the_numbers(void **state)
{
    assert_int_equal(es_bucket_min(0), 0);
    for (guint bucket = 0; bucket < ES_BUCKET_COUNT; bucket++) {
        assert_int_equal(evalsnoop_bucket(es_bucket_min(bucket)), bucket);
        assert_int_equal(evalsnoop_bucket(es_bucket_max(bucket)), bucket);
    }
}

static int compare_values(const void *a, const void *b)
{
    guint64 x = *(const guint64 *)a, y = *(const guint64 *)b;
    return (x > y) - (x < y);
}

static void add_call(EsTable *table, const char *name, guint64 ns)
{
    g_autoptr(GArray) histogram = NULL;
    es_histogram_add(&histogram, evalsnoop_bucket(ns), 1);
    es_table_add(table, (EsCell[ES_MAX_COLUMNS]){
                            [ES_FUNCTION_NAME].text = es_constant(name),
                            [ES_FUNCTION_FILE].text = es_constant("file"),
                            [ES_FUNCTION_CALLS].number = 1,
                            [ES_FUNCTION_TOTAL].number = ns,
                            [ES_FUNCTION_MIN].number = ns,
                            [ES_FUNCTION_MAX].number = ns,
                            [ES_FUNCTION_HISTOGRAM].histogram = histogram,
                        });
}

/* Values are dealt to two tables, which are then merged; a sorted array is the oracle. */
static void merged_percentiles_are_within_a_sixteenth(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 200; round++) {
        guint count = g_rand_int_range(random, 1, 500);
        g_autofree guint64 *values = g_new(guint64, count);
        g_autoptr(EsTable) table = es_table_new(&es_functions_schema);
        g_autoptr(EsTable) other = es_table_new(&es_functions_schema);
        for (guint i = 0; i < count; i++) {
            values[i] = 1 + ((guint64)g_rand_int(random) << 8 >> g_rand_int_range(random, 0, 40));
            add_call(g_rand_boolean(random) ? table : other, "f", values[i]);
        }
        for (guint i = 0; i < es_table_size(other); i++)
            es_table_add(table, es_table_rows(other)->pdata[i]);
        qsort(values, count, sizeof *values, compare_values);

        assert_int_equal(es_table_size(table), 1);
        const EsCell *row = es_table_rows(table)->pdata[0];
        assert_int_equal(row[ES_FUNCTION_CALLS].number, count);
        assert_int_equal(row[ES_FUNCTION_MIN].number, values[0]);
        assert_int_equal(row[ES_FUNCTION_MAX].number, values[count - 1]);
        for (guint percent = 1; percent <= 100; percent++) {
            guint64 truth = values[(count * percent + 99) / 100 - 1];
            assert_in_range(es_row_percentile(row, ES_FUNCTION_HISTOGRAM, percent),
                            truth - truth / 16 - 1, truth + truth / 16 + 1);
        }
    }
}

static void rows_sort_by_value_then_by_name(void **state)
{
    g_autoptr(EsTable) table = es_table_new(&es_functions_schema);
    add_call(table, "c", 5);
    add_call(table, "b", 5);
    add_call(table, "z", 4);
    add_call(table, "z", 4);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_FUNCTION_TOTAL);
    static const char *const expected[] = {"z", "b", "c"};
    assert_int_equal(rows->len, G_N_ELEMENTS(expected));
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_string_equal(((const EsCell *)rows->pdata[i])[ES_FUNCTION_NAME].text, expected[i]);
    assert_int_equal(es_table_total(table, ES_FUNCTION_TOTAL), 18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_tile_the_numbers),
        cmocka_unit_test(merged_percentiles_are_within_a_sixteenth),
        cmocka_unit_test(rows_sort_by_value_then_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
