#include "base/units.h"
#include "export/diff.h"
#include "export/grid.h"
#include "recording/weight.h"

static guint64 distance(const EsCell *row, guint unused)
{
    guint64 before = row[ES_CHANGE_BEFORE].number, after = row[ES_CHANGE_AFTER].number;
    return MAX(before, after) - MIN(before, after);
}

static void add_figures(EsGrid *grid, const EsCell *row, EsUnit unit)
{
    guint64 before = row[ES_CHANGE_BEFORE].number, after = row[ES_CHANGE_AFTER].number;
    const char *sign = after > before ? "+" : after < before ? "-" : "";
    es_grid_add(grid, es_show_amount(before, unit).text);
    es_grid_add(grid, es_show_amount(after, unit).text);
    es_grid_addf(grid, "%s%s", sign, es_show_amount(distance(row, 0), unit).text);
    if (*sign && (!before || !after))
        es_grid_add(grid, before ? "gone" : "new");
    else
        es_grid_addf(grid, "%s%s", sign, es_show_share(distance(row, 0), before).text);
}

static const char *setting(const EsRecording *diff, const char *name)
{
    return json_string_value(json_object_get(diff->settings, name));
}

void es_print_diff(const EsRecording *diff, const EsOptions *options, FILE *out)
{
    const EsTable *table = es_recording_table(diff, &es_changes_schema);
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, distance, 0);
    guint changed = 0;
    while (changed < rows->len && distance(rows->pdata[changed], 0))
        changed++;
    fprintf(out, "diff of %s, %s by %s%s: ", setting(diff, "verb"), setting(diff, "table"),
            setting(diff, "weight"),
            json_is_true(json_object_get(diff->settings, "normalize")) ? ", BEFORE scaled" : "");
    fprintf(out, "%s of %s rows changed\n\n", es_show_count(changed).text,
            es_show_count(rows->len).text);

    EsUnit unit = es_unit_of(setting(diff, "weight"));
    g_autoptr(EsGrid) grid = es_grid_new(">BEFORE|>AFTER|>CHANGE|>PERCENT|NAME");
    add_figures(grid,
                (EsCell[]){[ES_CHANGE_BEFORE] = {es_table_total(table, ES_CHANGE_BEFORE)},
                           [ES_CHANGE_AFTER] = {es_table_total(table, ES_CHANGE_AFTER)}},
                unit);
    es_grid_add(grid, "(total)");
    guint shown = es_grid_take(grid, changed, es_options_number(options, "limit"));
    for (guint i = 0; i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        add_figures(grid, row, unit);
        if (*row[ES_CHANGE_FILE].text)
            es_grid_addf(grid, "%s (%s)", row[ES_CHANGE_NAME].text, row[ES_CHANGE_FILE].text);
        else
            es_grid_add(grid, row[ES_CHANGE_NAME].text);
    }
    es_grid_print(grid, out);
}
