#include "export/figures.h"

#include "recording/weight.h"

#define PERCENTILE(number, words)                                                       \
    {                                                                                   \
        "p" #number "_ns", ES_COLUMN_NUMBER, "P" #number, words " It is good to 6.25%." \
    }

// clang-format off
const EsColumn es_derived[] = {
    [ES_DERIVED_SELF] = {"self", ES_COLUMN_NUMBER, "Self",
        "Its own part: that of the stacks in which it is the innermost."},
    [ES_DERIVED_SELF_TIME] = {"self_ns", ES_COLUMN_NUMBER, "Self time",
        "The time for which it was the innermost. On the CPU, that is estimated from samples."},
    [ES_DERIVED_CUMULATIVE] = {"cumulative", ES_COLUMN_NUMBER, "Cumulative",
        "Its total, with all that it called: that of every stack that it is in. Recursion counts "
        "once."},
    [ES_DERIVED_SELF_SAMPLES] = {"self_samples", ES_COLUMN_NUMBER, "Self samples",
        "The samples behind its own part. With n of them, that is good to about 1 part in the "
        "square root of n."},
    [ES_DERIVED_SAMPLES] = {"samples", ES_COLUMN_NUMBER, "Samples",
        "The samples behind the cumulative figure."},
    [ES_DERIVED_SHARE] = {"share", ES_COLUMN_NUMBER, "Share",
        "Its part of the whole table, in the figure that orders the rows."},
    [ES_DERIVED_BAR] = {"bar", ES_COLUMN_TEXT, "", .traits = ES_COLUMN_MINOR},
    [ES_DERIVED_P50] = PERCENTILE(50, "Half of them took no longer than this."),
    [ES_DERIVED_P90] = PERCENTILE(90, "Nine in ten took no longer than this."),
    [ES_DERIVED_P99] = PERCENTILE(99, "99 in 100 took no longer than this."),
    [ES_DERIVED_FUNCTION] = {"function", ES_COLUMN_TEXT, "Function"},
    [ES_DERIVED_IMAGE] = {"image", ES_COLUMN_TEXT, "Image", "The binary that holds native code."},
    [ES_DERIVED_WHERE] = {"where", ES_COLUMN_TEXT, "Where",
        "The first line of a Python function; the busiest line of a native one."},
    [ES_DERIVED_LINE] = {"line", ES_COLUMN_TEXT, "Line"},
    [ES_DERIVED_CALLED_FROM] = {"called_from", ES_COLUMN_TEXT, "Chiefly called from",
        "The nearest callers in the heaviest stack that ends at this line.",
        .traits = ES_COLUMN_MINOR},
    [ES_DERIVED_CHANGE] = {"change", ES_COLUMN_NUMBER, "Change", "After, less before."},
    [ES_DERIVED_PERCENT] = {"percent", ES_COLUMN_NUMBER, "Percent",
        "The change as a share of before. What is gone or new is in no stack or row of the other "
        "recording."},
    [ES_DERIVED_BOTH_SAMPLES] = {"both_samples", ES_COLUMN_NUMBER, "Samples",
        "How many samples before and after rest on. A change of less than the square root of "
        "their sum may well be chance."},
    [ES_DERIVED_RAN] = {"ran", ES_COLUMN_NUMBER, "Lines that ran", "Lines that ran at least once."},
    [ES_DERIVED_MISSED] = {"missed", ES_COLUMN_NUMBER, "Missed",
        "Lines that have code, and did not run while tracing."},
    [ES_DERIVED_COVERAGE] = {"coverage", ES_COLUMN_NUMBER, "Coverage",
        "The share of the lines with code that ran."},
};
// clang-format on

GArray *es_headlines_of(const EsRecording *recording, const EsTable *table)
{
    GArray *headlines = g_array_new(FALSE, FALSE, sizeof(EsHeadline));
    const EsColumn *columns = es_table_schema(table)->columns;
    for (guint i = 0, counts = 0; columns[i].name; i++) {
        if (!columns[i].total)
            continue;
        EsWeight weight = {&columns[i], i};
        EsHeadline headline = {&columns[i], es_weight_total(table, weight),
                               es_weight_is_estimate(recording, table, weight)};
        gboolean is_count = es_unit_of(columns[i].name) == ES_UNIT_COUNT;
        g_array_insert_val(headlines, is_count ? counts++ : headlines->len, headline);
    }
    return headlines;
}
