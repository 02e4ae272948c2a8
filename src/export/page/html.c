/* One page that needs nothing else: the files in page/, the recording as it would be saved, and a
 * guide to its tables. The scripts draw any table from the guide, and set names only as text. */
#include <string.h>

#include "export/page/guide.h"
#include "export/view.h"
#include "recording/save.h"

#define PAGE_FILE(name) ".incbin \"src/export/page/" name "\"\n"
#define EMBED(symbol, files)                                                             \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files ".byte 0\n" \
            ".popsection");                                                              \
    extern const char symbol[]

EMBED(es_page_head, PAGE_FILE("head.html"));
EMBED(es_page_style, PAGE_FILE("page.css"));
/* clang-format off */
EMBED(es_page_script, PAGE_FILE("base.js") PAGE_FILE("address.js") PAGE_FILE("table.js")
                      PAGE_FILE("charts.js") PAGE_FILE("stacks.js") PAGE_FILE("flame.js")
                      PAGE_FILE("selection.js") PAGE_FILE("stack_view.js") PAGE_FILE("calls.js")
                      PAGE_FILE("source.js") PAGE_FILE("sections.js") PAGE_FILE("main.js"));
/* clang-format on */

/* In JSON a '<' can only be inside a string, where its escape keeps it from ending the element. */
static ssize_t write_escaped(void *out, const char *json, size_t size)
{
    const char *end = json + size;
    for (const char *mark; (mark = memchr(json, '<', end - json)); json = mark + 1) {
        fwrite(json, 1, mark - json, out);
        fputs("\\u003c", out);
    }
    fwrite(json, 1, end - json, out);
    return (ssize_t)size;
}

static int end_data(void *out)
{
    fputs("</script>\n", out);
    return 0;
}

/* A stream for the JSON of an element, which ends when the stream is closed. */
static FILE *begin_data(const char *id, FILE *out)
{
    fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
    FILE *data =
        fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped, .close = end_data});
    if (!data)
        g_error("out of memory");
    return data;
}

static void write_data(const EsRecording *recording, const EsView *general, const char *guide_id,
                       const char *id, FILE *out)
{
    EsView view = es_view_for(general, recording);
    json_auto_t *guide = es_guide_to(recording, &view);
    FILE *data = begin_data(guide_id, out);
    json_dumpf(guide, data, JSON_COMPACT);
    fclose(data);
    /* Each part has elements of its own. */
    EsRecording header = *recording;
    header.parts = &(GPtrArray){0};
    data = begin_data(id, out);
    es_recording_save(&header, data);
    fclose(data);
}

static void write_html(const EsRecording *recording, const EsView *view, FILE *out)
{
    const GPtrArray *parts = recording->parts;
    fprintf(out, "%s<style>\n%s</style>\n", es_page_head, es_page_style);
    if (parts->len)
        write_data(recording, view, "whole-guide", "whole", out);
    write_data(parts->len ? parts->pdata[0] : recording, view, "guide", "recording", out);
    for (guint i = 1; i < parts->len; i++) {
        g_autofree char *guide_id = g_strdup_printf("guide-%u", i + 1);
        g_autofree char *id = g_strdup_printf("recording-%u", i + 1);
        write_data(parts->pdata[i], view, guide_id, id, out);
    }
    fprintf(out,
            "<body>\n<noscript>This page needs JavaScript.</noscript>\n<script>\n%s</script>\n",
            es_page_script);
}

const EsFormat es_html_format = {
    "html", {".html", ".htm"}, write_html, ES_FORMAT_COMPARES | ES_FORMAT_HOLDS_PARTS};
