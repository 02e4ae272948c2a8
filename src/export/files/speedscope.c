/* speedscope's JSON: a sampled profile for all threads together, and then one for each. */
#include "base/json.h"
#include "export/notes.h"
#include "export/paths.h"
#include "export/view.h"
#include "recording/numbering.h"

enum {
    MAX_THREADS = 100, /* with profiles of their own; the heaviest come first */
};

typedef struct {
    EsPaths *paths;
    EsWeight weight;
    EsNumbering *frames;
    FILE *out;
} Writer;

static void write_profile(const Writer *writer, const char *name, const GPtrArray *rows)
{
    g_autoptr(GString) text = g_string_new("{\"type\":\"sampled\",\"name\":");
    g_autoptr(GString) weights = g_string_new(NULL);
    EsUnit unit = es_unit_of(writer->weight.about->name);
    es_put_utf8(text, name);
    fprintf(writer->out, "%s,\"unit\":\"%s\",\"samples\":[", text->str,
            unit == ES_UNIT_COUNT ? "none" : es_unit_names[unit]);
    guint64 total = 0;
    for (guint i = 0; i < rows->len; i++) {
        const EsStack *path = es_path_of(writer->paths, rows->pdata[i]);
        g_string_assign(text, i ? "," : "");
        for (guint f = 0; f < path->depth; f++)
            es_put_clamped(g_string_append_c(text, f ? ',' : '['),
                           es_number(writer->frames, path->frames[f]) - 1);
        fputs(g_string_append_c(text, ']')->str, writer->out);
        guint64 amount = es_weigh(rows->pdata[i], writer->weight);
        es_put_clamped(g_string_append(weights, i ? "," : ""), amount);
        total += amount;
    }
    fprintf(writer->out, "],\"weights\":[%s],\"startValue\":0,\"endValue\":%" G_GUINT64_FORMAT "}",
            weights->str, total);
}

static void write_profiles(const Writer *writer, const EsTable *table)
{
    g_autoptr(GPtrArray) sorted = es_table_sorted(table, writer->weight.column);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_auto(EsNumbering) threads = es_numbering_new();
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < sorted->len; i++) {
        if (!es_weigh(sorted->pdata[i], writer->weight))
            continue;
        guint thread = es_number(&threads, es_path_thread(writer->paths, sorted->pdata[i]));
        if (thread > groups->len)
            g_ptr_array_add(groups, g_ptr_array_new());
        g_ptr_array_add(groups->pdata[thread - 1], sorted->pdata[i]);
        g_ptr_array_add(all, sorted->pdata[i]);
    }
    write_profile(writer, writer->weight.about->name, all);
    for (guint i = 0; groups->len > 1 && i < MIN(groups->len, MAX_THREADS); i++) {
        fputc(',', writer->out);
        write_profile(writer, threads.items->pdata[i], groups->pdata[i]);
    }
}

static void write_frames(const GPtrArray *frames, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < frames->len; i++) {
        const EsFrame *frame = frames->pdata[i];
        es_put_utf8(g_string_assign(text, i ? ",{\"name\":" : "{\"name\":"), frame->name);
        if (*frame->file || *frame->image)
            es_put_utf8(g_string_append(text, ",\"file\":"),
                        *frame->file ? frame->file : frame->image);
        if (frame->line)
            es_put_clamped(g_string_append(text, ",\"line\":"), frame->line);
        fprintf(out, "%s}", text->str);
    }
}

static void write_speedscope(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_autofree char *command = es_note_command(recording);
    const EsTable *table = es_path_table(recording, view);
    EsWeight weight = es_weight_choose(table, view->weight);
    g_auto(GStrv) cautions = es_note_cautions(recording, table, weight);
    g_autoptr(GString) title = g_string_new(command);
    for (char **caution = cautions; *caution; caution++)
        g_string_append_printf(title, " [%s]", *caution);
    g_autoptr(GString) name = g_string_new(NULL);
    es_put_utf8(name, title->str);
    fprintf(out,
            "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
            "\"exporter\":\"evalsnoop@" ES_VERSION "\",\"name\":%s,\"profiles\":[",
            name->str);

    g_autoptr(EsPaths) paths =
        es_paths_new(es_table_schema(table), view->details | ES_PATH_PROCESSES);
    g_auto(EsNumbering) frames = es_numbering_new();
    write_profiles(&(Writer){paths, weight, &frames, out}, table);
    fputs("],\"shared\":{\"frames\":[", out);
    write_frames(frames.items, out);
    fputs("]}}\n", out);
}

const EsFormat es_speedscope_format = {
    "speedscope", {".speedscope.json", ".speedscope"}, write_speedscope, 0, es_has_stacks};
