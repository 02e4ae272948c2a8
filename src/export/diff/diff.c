/* Each row of both recordings is turned into a path of frames (see paths.h). Frames with the same
 * name and file are one subject, whichever recording they are from. A row's weight is charged to
 * the subjects on its path, and each subject then becomes a row of the table of changes. */
#include "export/diff/diff.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "export/notes.h"
#include "export/paths.h"
#include "recording/merge.h"
#include "recording/narrow.h"

// clang-format off
#define NAMED_ROW                                                    \
    [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS, "PID"},     \
    [ES_CHANGE_NAME] = {"name", ES_COLUMN_TEXT, "Name"},             \
    [ES_CHANGE_FILE] = {"file", ES_COLUMN_TEXT, "File"},             \
    [ES_CHANGE_STATUS] = {"status", ES_COLUMN_TEXT, "Status", .traits = ES_COLUMN_QUALIFIES}

#define SIDES(first, prefix, flags)                                                    \
    [first] = {prefix "before", ES_COLUMN_SUM, "Before", "In the first recording.",    \
               .traits = (flags)},                                                     \
    {prefix "after", ES_COLUMN_SUM, "After", "In the second recording.", .traits = (flags)}

#define SAMPLES(prefix, side, title)                                                  \
    {prefix "samples_" side, ES_COLUMN_SUM, title, "How many samples the figure rests on.", \
     .traits = ES_COLUMN_EVIDENCE}

const EsSchema es_changes_schema = {
    "changes", "Changes", "Rows are matched by name and file, since edits move their lines.",
    .rank = ES_CHANGE_AFTER,
    .columns = {NAMED_ROW, SIDES(ES_CHANGE_BEFORE, "", 0)},
};

const EsSchema es_stack_changes_schema = {
    "changes", "Changes", "Functions are matched by name and file, since edits move their lines.",
    .rank = ES_CHANGE_AFTER,
    .columns = {
        NAMED_ROW,
        SIDES(ES_CHANGE_BEFORE, "", 0),
        SIDES(ES_CHANGE_CUMULATIVE_BEFORE, "cumulative_", ES_COLUMN_OVERLAPS),
        SAMPLES("", "before", "Samples before"),
        SAMPLES("", "after", "Samples after"),
        SAMPLES("cumulative_", "before", "Samples before"),
        SAMPLES("cumulative_", "after", "Samples after"),
    },
};
// clang-format on

const EsContents es_diff_contents = {
    "diff", .presenter = &(const EsPresenter){es_print_diff, .columns = es_diff_columns}};

/* What one function, or one row without a stack, comes to. Each array has BEFORE, then AFTER. */
typedef struct {
    const EsFrame *frame; /* under which it is compared */
    gboolean is_chosen;   /* by --function */
    gboolean is_present[2];
    guint64 self[2], cumulative[2];
    guint64 self_samples[2], cumulative_samples[2];
    const EsCell *latest_row; /* so that recursion counts once */
} Subject;

typedef struct {
    EsRecording *diff;
    const EsDiffConfig *config;
    EsPathDetail details;
    EsWeight weight;
    GHashTable *matched;  /* a frame of a recording -> its Subject */
    GHashTable *subjects; /* by their own frames */
} Comparison;

const char *es_diff_file(const EsDiffConfig *config, const char *file)
{
    for (const char *const *prefix = config->strip; prefix && *prefix; prefix++) {
        if (g_str_has_prefix(file, *prefix)) {
            const char *rest = file + strlen(*prefix);
            return es_intern(rest + (*rest == '/'));
        }
    }
    return file;
}

/* An edit moves the functions below it, so they are matched without their lines. */
static Subject *match(const Comparison *comparison, const EsFrame *frame)
{
    Subject *subject = g_hash_table_lookup(comparison->matched, frame);
    if (subject)
        return subject;
    EsFrame plain = *frame;
    if (comparison->details & ES_PATH_LINES && frame->line) {
        g_autofree char *location = g_strdup_printf("%s:%u", frame->file, frame->line);
        plain.file = es_intern(location);
    }
    plain.file = es_diff_file(comparison->config, plain.file);
    plain.line = plain.first_line = 0;
    const EsFrame *matched = es_frame_intern(&plain);
    if (!(subject = g_hash_table_lookup(comparison->subjects, matched))) {
        subject = g_memdup2(&(Subject){matched}, sizeof *subject);
        g_hash_table_insert(comparison->subjects, (gpointer)matched, subject);
    }
    g_hash_table_insert(comparison->matched, (gpointer)frame, subject);
    subject->is_chosen |= es_frame_is_selected(frame, comparison->config->functions);
    return subject;
}

/* In the flame graph, a row without a stack is drawn under its module, opcode family or file. */
static const char *group_of(const EsSchema *schema, const EsCell *row, const EsFrame *frame)
{
    if (es_has_stacks(schema))
        return "";
    guint column = MAX(es_column_named(schema, "module"), es_column_named(schema, "family"));
    return column ? row[column].text : frame->file;
}

static void charge(const GPtrArray *subjects, const EsCell *row, guint side, guint64 amount,
                   guint64 samples)
{
    Subject *leaf = subjects->pdata[subjects->len - 1];
    leaf->self[side] += amount;
    leaf->self_samples[side] += samples;
    for (guint i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        if (subject->latest_row == row)
            continue;
        subject->cumulative[side] += amount;
        subject->cumulative_samples[side] += samples;
        subject->latest_row = row;
    }
}

/* Adds each row of `table`, times `scale`, to one side. */
static void add_side(const Comparison *comparison, const EsTable *table, guint side, double scale)
{
    const EsSchema *schema = es_table_schema(table);
    /* Thread ids differ from run to run, so threads are not told apart. */
    g_autoptr(EsPaths) paths = es_paths_new(schema, comparison->details & ~ES_PATH_THREADS);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        const EsStack *path = es_path_of(paths, row);
        const char *group = group_of(schema, row, match(comparison, path->frames[0])->frame);
        g_ptr_array_set_size(frames, 0);
        g_ptr_array_set_size(subjects, 0);
        if (*group)
            g_ptr_array_add(frames, (gpointer)es_marker_frame(group));
        gboolean chosen = FALSE;
        for (guint i = 0; i < path->depth; i++) {
            Subject *subject = match(comparison, path->frames[i]);
            chosen |= subject->is_chosen;
            subject->is_present[side] = TRUE;
            g_ptr_array_add(subjects, subject);
            g_ptr_array_add(frames, (gpointer)subject->frame);
        }
        guint64 amount = es_weigh(row, comparison->weight);
        if (!chosen || !amount)
            continue;
        if (scale != 1)
            amount = (guint64)MIN(round((double)amount * scale), 0x1p63);
        guint samples = comparison->weight.about->samples;
        charge(subjects, row, side, amount, samples ? row[samples].number : 0);
        EsStack stack = {(const EsFrame *const *)frames->pdata, frames->len};
        EsCell change[ES_MAX_COLUMNS] = {[ES_PATH_FRAMES].stack = &stack};
        change[ES_PATH_BEFORE + side].number = amount;
        es_table_add(comparison->diff->tables->pdata[1], change);
    }
}

static void add_change(gpointer frame, gpointer data, gpointer changes)
{
    const Subject *subject = data;
    const char *file = *subject->frame->file ? subject->frame->file : subject->frame->image;
    const char *status = !subject->is_present[1] ? "gone" : !subject->is_present[0] ? "new" : "";
    if (subject->cumulative[0] || subject->cumulative[1])
        es_table_add(changes, (EsCell[]){{0},
                                         {.text = subject->frame->name},
                                         {.text = file},
                                         {.text = es_intern(status)},
                                         {subject->self[0]},
                                         {subject->self[1]},
                                         {subject->cumulative[0]},
                                         {subject->cumulative[1]},
                                         {subject->self_samples[0]},
                                         {subject->self_samples[1]},
                                         {subject->cumulative_samples[0]},
                                         {subject->cumulative_samples[1]}});
}

static void describe(EsRecording *diff, const EsRecording *side, const char *command_key)
{
    g_autofree char *command = es_note_command(side);
    json_object_set_new(diff->settings, command_key, json_string(command));
    es_recording_add_header(diff, side, G_MAXUINT);
}

static gboolean names_builtins(const EsTable *table)
{
    guint frames = es_column_of_kind(es_table_schema(table), ES_COLUMN_STACK);
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; frames && r < rows->len; r++) {
        const EsStack *stack = ((const EsCell *)rows->pdata[r])[frames].stack;
        for (guint i = 0; i < stack->depth; i++)
            if (stack->frames[i]->kind == ES_FRAME_BUILTIN)
                return TRUE;
    }
    return FALSE;
}

/* A table that only one side has would make all of it look new. */
static const EsTable *choose_table(const EsRecording *before, const EsRecording *after,
                                   const EsView *view)
{
    const EsTable *table = es_path_table(after, view);
    const EsTable *first = after->tables->pdata[0];
    if (es_table_schema(table) != es_table_schema(es_path_table(before, view)) &&
        !es_is_left_out(after, es_table_schema(first)))
        return first;
    return table;
}

/* If either side would be weighed by two columns together, as a profile with time both on and off
 * the CPU is, that weight is used for both. */
static EsWeight choose_weight(const EsTable *older, const EsTable *newer, const EsView *view)
{
    const char *name = view->weight;
    EsWeight of_older = es_weight_choose(older, name);
    return !es_table_size(newer) || (es_table_size(older) && of_older.plus)
               ? of_older
               : es_weight_choose(newer, name);
}

EsRecording *es_diff_of_wholes(const EsRecording *before, const EsRecording *after)
{
    EsRecording *diff = es_recording_new(&es_diff_contents);
    describe(diff, before, "before_command");
    describe(diff, after, "after_command");
    /* The host and the time are those of the later run, not of both. */
    diff->host = after->host;
    diff->start_unix_ns = after->start_unix_ns;
    diff->duration_ns = after->duration_ns;
    return diff;
}

EsRecording *es_diff(const EsRecording *before, const EsRecording *after,
                     const EsDiffConfig *config, const EsView *view)
{
    const EsTable *newer = choose_table(before, after, view);
    const EsSchema *schema = es_table_schema(newer);
    const EsTable *older = es_recording_table(before, schema);
    EsRecording *diff = es_diff_of_wholes(before, after);
    EsTable *changes =
        es_table_new(es_has_stacks(schema) ? &es_stack_changes_schema : &es_changes_schema);
    g_ptr_array_add(diff->tables, changes);
    g_ptr_array_add(diff->tables, es_table_new(&es_paths_schema));

    EsWeight weight = choose_weight(older, newer, view);
    double totals[] = {(double)es_weight_total(older, weight),
                       (double)es_weight_total(newer, weight)};
    gboolean normalized = config->normalize && totals[0] > 0;
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) subjects = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    diff->compared = weight.about;
    /* Built-in functions have no lines. And if only one side names them, all would look new. */
    EsPathDetail details = view->details;
    if (details & ES_PATH_LINES || !names_builtins(older) || !names_builtins(newer))
        details |= ES_PATH_NO_BUILTINS;
    Comparison comparison = {diff, config, details, weight, matched, subjects};
    add_side(&comparison, older, 0, normalized ? totals[1] / totals[0] : 1);
    add_side(&comparison, newer, 1, 1);
    g_hash_table_foreach(subjects, add_change, changes);

    /* A total that is as good as exact can still have rows that are not. */
    guint samples = weight.about->samples;
    gboolean is_estimate =
        (samples && (es_table_total(older, samples) || es_table_total(newer, samples))) ||
        es_weight_is_estimate(before, older, weight) || es_weight_is_estimate(after, newer, weight);
    json_object_update_new(
        diff->settings,
        json_pack("{ss ss ss sb sb sI sI s[]}", "verb", after->contents->verb, "table",
                  schema->name, "weight", weight.about->name, "normalize", normalized, "estimated",
                  is_estimate, "before", (json_int_t)es_table_total(changes, ES_CHANGE_BEFORE),
                  "after", (json_int_t)es_table_total(changes, ES_CHANGE_AFTER), "warnings"));
    if (samples)
        json_object_set_new(diff->settings, "samples",
                            json_pack("[II]", (json_int_t)es_table_total(older, samples),
                                      (json_int_t)es_table_total(newer, samples)));
    return diff;
}

const char *es_diff_setting(const EsRecording *diff, const char *name)
{
    return json_string_value(json_object_get(diff->settings, name));
}

gboolean es_diff_is_estimate(const EsRecording *diff)
{
    return json_is_true(json_object_get(diff->settings, "estimated"));
}

void es_diff_add_warning(EsRecording *diff, const char *text)
{
    json_array_append_new(json_object_get(diff->settings, "warnings"), json_string(text));
}

GStrv es_diff_cautions(const EsRecording *diff)
{
    g_autoptr(GStrvBuilder) cautions = g_strv_builder_new();
    const json_t *warnings = json_object_get(diff->settings, "warnings");
    for (gsize i = 0; i < json_array_size(warnings); i++)
        g_strv_builder_add(cautions, json_string_value(json_array_get(warnings, i)));
    g_auto(GStrv) losses = es_note_losses(diff);
    g_strv_builder_addv(cautions, (const char **)losses);
    return g_strv_builder_end(cautions);
}
