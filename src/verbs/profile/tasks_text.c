/* The text report of `profile --tasks`: the time of each kind of task, and where that was spent. */
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "export/text/listing.h"
#include "recording/columns.h"
#include "recording/weight.h"
#include "sources/snapshot/task_sampler.h"
#include "verbs/profile/profile.h"

enum {
    THREAD = 1,
    FRAMES_COLUMN,
    WALL,
    OF_STATE, /* the first of a column for each EsTaskState */
    SAMPLE_COUNT = OF_STATE + ES_TASK_STATES,
};

// clang-format off
static const EsSchema sums_schema = {
    "sums", .rank = WALL,
    .columns = {
        PROCESS,
        [THREAD] = TEXT("thread", "Thread"),
        [FRAMES_COLUMN] = FRAMES,
        [WALL] = SUM("wall_ns", "Wall time",
            "Of all those tasks together: ten that wait for a second count as ten seconds."),
        [OF_STATE + ES_TASK_RUNNING] = SUM("running_ns", "Running",
            "The task had its thread, on the CPU or in a call that blocks it."),
        [OF_STATE + ES_TASK_READY] = SUM("ready_ns", "Ready",
            "The task could have gone on, but its loop was busy."),
        [OF_STATE + ES_TASK_AWAITING] = SUM("awaiting_ns", "Awaiting",
            "The task waited for something that had not happened."),
        [OF_STATE + ES_TASK_SUSPENDED] = SUM("suspended_ns", "Suspended",
            "The greenlet had switched to another, and no more is known."),
        [SAMPLE_COUNT] = SUM("samples", "Samples",
            "A time with n of them is good to about 1 part in the square root of n."),
    },
};

static const EsColumn
    share_column = SUM("share", "Share", "Of the wall time of all tasks."),
    task_column = TEXT("task", "Task", "The coroutine or function that the tasks were made for."),
    state_column = TEXT("state", "State"),
    chain_column = TEXT("chain", "Chain",
        "From the task's own coroutine down. Each frame is at the line that it had reached.");
// clang-format on

#define SUMS(column) (&sums_schema.columns[column])

// clang-format off
const EsColumn *const es_profile_columns[] = {
    &es_derived[ES_DERIVED_SELF_TIME], &es_derived[ES_DERIVED_IMAGE], &es_derived[ES_DERIVED_WHERE],
    SUMS(WALL), SUMS(OF_STATE + ES_TASK_RUNNING), SUMS(OF_STATE + ES_TASK_READY),
    SUMS(OF_STATE + ES_TASK_AWAITING), SUMS(OF_STATE + ES_TASK_SUSPENDED),
    &task_column, &state_column, &chain_column, NULL,
};
// clang-format on

static EsSortValue sort_value(gconstpointer data, gconstpointer context)
{
    const EsCell *row = data;
    const EsColumn *column = context;
    const EsStack *stack = row[FRAMES_COLUMN].stack;
    if (column == &state_column)
        return (EsSortValue){.text = g_strdup(es_task_state_names[es_sampled_task_state(stack)])};
    if (column->kind == ES_COLUMN_TEXT)
        return (EsSortValue){
            .text = g_strdup(column == SUMS(THREAD) ? row[THREAD].text : stack->frames[0]->name)};
    return (EsSortValue){row[column == &share_column ? WALL : column - SUMS(0)].number};
}

static GPtrArray *sorted_rows(const EsText *text, const EsTable *table, const GPtrArray *columns)
{
    GPtrArray *rows = es_table_sorted(table, WALL);
    const EsColumn *column = es_text_sort_column(text, (const EsColumn *const *)columns->pdata);
    if (column)
        es_sort(rows, sort_value, column);
    return rows;
}

static void add_sums(EsTable *table, const EsText *text, const EsCell *row, const EsStack *key)
{
    guint64 time_ns = row[ES_PROFILE_CPU].number + row[ES_PROFILE_OFF_CPU].number;
    EsCell sums[SAMPLE_COUNT + 1] = {
        [THREAD].text =
            text->view->details & ES_PATH_THREADS ? row[ES_PROFILE_THREAD].text : es_intern(""),
        [FRAMES_COLUMN].stack = key,
        [WALL].number = time_ns,
        [SAMPLE_COUNT].number = row[ES_PROFILE_SAMPLES].number,
    };
    sums[OF_STATE + es_sampled_task_state(row[ES_PROFILE_FRAMES].stack)].number = time_ns;
    es_table_add(table, sums);
}

static void add_frame(const EsText *text, EsGrid *grid, const char *lead, const EsFrame *frame)
{
    g_autofree char *place = es_text_location(text, frame->name, frame->file, frame->line);
    es_grid_addf(grid, "%s%s", lead, place);
}

/* Begins a grid with the columns that both have. `own` are the rest. */
static EsGrid *new_grid(const EsText *text, GPtrArray *columns, const EsColumn *last)
{
    g_ptr_array_insert(columns, 0, (gpointer)&share_column);
    g_ptr_array_insert(columns, 1, (gpointer)SUMS(WALL));
    if (text->view->details & ES_PATH_THREADS)
        g_ptr_array_add(columns, (gpointer)SUMS(THREAD));
    g_ptr_array_add(columns, (gpointer)last);
    g_ptr_array_add(columns, NULL);
    return es_text_grid((const EsColumn *const *)columns->pdata);
}

static void add_wall_time(const EsText *text, EsGrid *grid, const EsCell *row, guint64 total)
{
    es_grid_add(grid, es_show_share(row[WALL].number, total).text);
    es_text_add_figure(text, grid, SUMS(WALL), row[WALL].number, TRUE);
}

static void add_thread(const EsText *text, EsGrid *grid, const EsCell *row)
{
    if (text->view->details & ES_PATH_THREADS)
        es_grid_add(grid, row[THREAD].text);
}

static void print_tasks(const EsText *text, const EsTable *tasks, guint64 total)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    gboolean has_state[ES_TASK_STATES];
    for (EsTaskState state = 0; state < ES_TASK_STATES; state++)
        if ((has_state[state] = es_table_total(tasks, OF_STATE + state) > 0))
            g_ptr_array_add(columns, (gpointer)SUMS(OF_STATE + state));
    g_autoptr(EsGrid) grid = new_grid(text, columns, &task_column);
    g_autoptr(GPtrArray) rows = sorted_rows(text, tasks, columns);
    for (guint i = 0, shown = es_grid_take(grid, rows->len, text->view->limit); i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        add_wall_time(text, grid, row, total);
        for (EsTaskState state = 0; state < ES_TASK_STATES; state++)
            if (has_state[state])
                es_text_add_figure(text, grid, SUMS(OF_STATE + state), row[OF_STATE + state].number,
                                   row[OF_STATE + state].number > 0);
        add_thread(text, grid, row);
        add_frame(text, grid, "", row[FRAMES_COLUMN].stack->frames[0]);
    }
    es_text_print(text, grid, (const EsColumn *const *)columns->pdata);
}

/* A chain takes a row for each frame. */
static void print_chains(const EsText *text, const EsTable *chains, const char *title,
                         guint64 total)
{
    if (!es_table_size(chains))
        return;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_ptr_array_add(columns, (gpointer)SUMS(SAMPLE_COUNT));
    g_ptr_array_add(columns, (gpointer)&state_column);
    g_autoptr(EsGrid) grid = new_grid(text, columns, &chain_column);
    g_autoptr(GPtrArray) rows = sorted_rows(text, chains, columns);
    for (guint i = 0, shown = es_grid_take(grid, rows->len, text->view->limit); i < shown; i++) {
        const EsCell *row = rows->pdata[i];
        const EsStack *stack = row[FRAMES_COLUMN].stack;
        EsTaskState state = es_sampled_task_state(stack);
        add_wall_time(text, grid, row, total);
        es_grid_add(grid, es_show_count(row[SAMPLE_COUNT].number).text);
        es_grid_add(grid, es_task_state_names[state]);
        add_thread(text, grid, row);
        add_frame(text, grid, "", stack->frames[0]);
        for (guint depth = 1; depth + (state != ES_TASK_RUNNING) < stack->depth; depth++) {
            for (guint blank = 2; blank < columns->len; blank++)
                es_grid_add(grid, "");
            add_frame(text, grid, "  ", stack->frames[depth]);
        }
    }
    fprintf(text->out, "\n%s\n", title);
    es_text_print(text, grid, (const EsColumn *const *)columns->pdata);
}

void es_print_task_profile(const EsText *text)
{
    const GPtrArray *rows = es_table_rows(es_text_table(text, &es_samples_schema));
    g_autoptr(EsTable) tasks = es_table_new(&sums_schema);
    g_autoptr(EsTable) waiting = es_table_new(&sums_schema);
    g_autoptr(EsTable) running = es_table_new(&sums_schema);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const EsStack *stack = row[ES_PROFILE_FRAMES].stack;
        if (!stack->depth)
            continue;
        add_sums(tasks, text, row,
                 &(EsStack){(const EsFrame *[]){es_frame_function(stack->frames[0])}, 1});
        add_sums(es_sampled_task_state(stack) == ES_TASK_RUNNING ? running : waiting, text, row,
                 stack);
    }
    if (!es_table_size(tasks)) {
        fputs("\nNo asyncio task or greenlet was found. --wall shows where threads run and wait.\n",
              text->out);
        return;
    }
    guint64 total = es_table_total(tasks, WALL);
    g_autofree char *samples = es_text_counted(es_table_total(tasks, SAMPLE_COUNT), "sample{s}");
    fprintf(text->out, "\n%s, for about %s of all tasks together\n", samples,
            es_show_duration(total).text);
    print_tasks(text, tasks, total);
    print_chains(text, waiting, "Where tasks waited", total);
    /* Among many that wait, a task that blocks its loop would never make the first rows. */
    print_chains(text, running, "Where tasks ran", total);
}
