/* The outline of a dump as text, and as data for the page. */
#include <string.h>

#include "base/text.h"
#include "export/text/listing.h"
#include "verbs/dump/dump.h"
#include "verbs/dump/outline.h"

enum {
    INDENT = 4,
    WIDEST_ALIGNED = 64, /* a longer frame does not push the source of the others to the right */
};

/* "file:line", or else the name of its binary, or else "". */
static char *place_of(EsShortPaths *paths, const EsFrame *frame)
{
    const char *slash = paths ? strrchr(frame->image, '/') : NULL;
    const char *file = *frame->file ? es_short_path(paths, frame->file)
                       : slash      ? slash + 1
                                    : frame->image;
    if (*frame->file && frame->kind == ES_FRAME_JIT)
        return g_strconcat(file, " " ES_JIT_CODE, NULL);
    return *frame->file && frame->line ? g_strdup_printf("%s:%u", file, frame->line)
                                       : g_strdup(file);
}

static char *count_of(const EsSection *section)
{
    return es_text_counted(section->count, section->schema->columns[section->schema->rank].total);
}

/* Text */

/* The terminal may wrap it: names and labels are worth more than a neat edge. */
static void print_line(const EsText *text, guint indent, const char *line)
{
    g_autofree char *printable = es_text_printable(line);
    fprintf(text->out, "%*s%s\n", (int)indent, "", printable);
}

static void print_stack(const EsText *text, const EsOutline *outline, const EsSection *section,
                        const EsStack *stack, guint indent)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(g_free);
    guint widest = 0;
    for (guint i = 0; i < stack->depth; i++) {
        g_autofree char *place = place_of(text->paths, stack->frames[i]);
        g_autofree char *raw = *place ? g_strdup_printf("%s (%s)", stack->frames[i]->name, place)
                                      : g_strdup(stack->frames[i]->name);
        g_ptr_array_add(frames, es_text_printable(raw));
        guint width = es_text_width(frames->pdata[i]);
        if (width <= WIDEST_ALIGNED && stack->frames[i]->kind == ES_FRAME_PYTHON)
            widest = MAX(widest, width);
    }
    for (guint i = 0; i < stack->depth; i++) {
        g_autofree char *raw = es_outline_source(outline, section, stack->frames[i]);
        g_autofree char *source = es_text_printable(raw);
        guint width = es_text_width(frames->pdata[i]), column = MAX(widest, width) + 2;
        fprintf(text->out, "%*s%s", (int)indent, "", (char *)frames->pdata[i]);
        if (*source && text->width && indent + column + es_text_width(source) > text->width)
            fprintf(text->out, "\n%*s%s", (int)indent + INDENT, "", source);
        else if (*source)
            fprintf(text->out, "%*s%s", (int)(column - width), "", source);
        fputc('\n', text->out);
    }
}

static void print_section(const EsText *text, const EsOutline *outline, const EsSection *section)
{
    g_autofree char *count = count_of(section);
    fprintf(text->out, "\n%s\n", count);
    for (guint i = 0; i < section->warnings->len; i++)
        print_line(text, 0, section->warnings->pdata[i]);
    for (guint i = 0; i < section->blocks->len; i++) {
        const EsBlock *block = section->blocks->pdata[i];
        guint indent = INDENT * block->depth;
        if (block->depth)
            fprintf(text->out, "%*s-> ", (int)indent - 1, "");
        else
            fputs("\n  ", text->out);
        print_line(text, 0, block->heading);
        for (guint n = 0; n < block->notes->len; n++)
            print_line(text, indent + INDENT, block->notes->pdata[n]);
        print_stack(text, outline, section, block->stack, indent + INDENT + 2);
    }
}

void es_print_dump(const EsText *text)
{
    g_autoptr(EsOutline) outline = es_outline_new(text->recording);
    const EsProcessInfo *latest = NULL;
    for (guint i = 0; i < outline->sections->len; i++) {
        const EsSection *section = outline->sections->pdata[i];
        if (!es_text_table(text, section->schema))
            continue;
        const EsProcessInfo *process = section->process;
        if (process != latest && g_tree_nnodes(text->recording->processes) > 1) {
            fputc('\n', text->out);
            es_text_line(text, "== PID %u (%s): %s", es_pid_of(process->id), process->runtime,
                         process->command);
        }
        latest = process;
        print_section(text, outline, section);
    }
    if (!latest && text->view->table)
        fputs("\nText shows threads, tasks and greenlets, and has nothing for this table.\n",
              text->out);
}

/* The page */

static json_t *describe_texts(const GPtrArray *texts)
{
    json_t *list = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(list, json_string(texts->pdata[i]));
    return list;
}

static json_t *describe_block(const EsOutline *outline, const EsSection *section,
                              EsShortPaths *paths, const EsBlock *block)
{
    json_t *frames = json_array();
    for (guint i = 0; i < block->stack->depth; i++) {
        const EsFrame *frame = block->stack->frames[i];
        g_autofree char *where = place_of(paths, frame), *full = place_of(NULL, frame);
        g_autofree char *source = es_outline_source(outline, section, frame);
        json_array_append_new(frames, json_pack("{ss ss ss ss}", "name", frame->name, "where",
                                                where, "full", full, "source", source));
    }
    return json_pack("{si ss so so}", "depth", (int)block->depth, "heading", block->heading,
                     "notes", describe_texts(block->notes), "frames", frames);
}

void es_dump_extend_guide(const EsRecording *recording, json_t *guide)
{
    g_autoptr(EsOutline) outline = es_outline_new(recording);
    g_autoptr(EsShortPaths) paths = es_short_paths_new(recording);
    json_t *sections = json_array();
    for (guint i = 0; i < outline->sections->len; i++) {
        const EsSection *section = outline->sections->pdata[i];
        json_t *blocks = json_array();
        for (guint b = 0; b < section->blocks->len; b++)
            json_array_append_new(
                blocks, describe_block(outline, section, paths, section->blocks->pdata[b]));
        g_autofree char *count = count_of(section);
        g_autofree char *title =
            g_strdup_printf("%s of PID %u", count, es_pid_of(section->process->id));
        json_array_append_new(
            sections,
            json_pack("{sI ss ss ss so so}", "process", (json_int_t)section->process->id, "name",
                      section->schema->name, "title", title, "meaning", section->schema->meaning,
                      "warnings", describe_texts(section->warnings), "blocks", blocks));
    }
    json_object_set_new(guide, "outline", sections);
}
