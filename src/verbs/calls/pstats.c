/* What cProfile saves: one dictionary in Python's marshal format. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "export/notes.h"
#include "verbs/calls/call_graph.h"

enum {
    DIGIT_BITS = 15,
};

static void put_head(char type, guint32 number, FILE *out)
{
    fputc(type, out);
    fwrite(&(guint32){GUINT32_TO_LE(number)}, sizeof number, 1, out);
}

static void put_integer(guint64 number, FILE *out)
{
    if (number <= G_MAXINT32) {
        put_head('i', (guint32)number, out);
        return;
    }
    put_head('l', (g_bit_storage(number) + DIGIT_BITS - 1) / DIGIT_BITS, out);
    for (; number; number >>= DIGIT_BITS) {
        guint16 digit = number & ((1U << DIGIT_BITS) - 1);
        fwrite(&(guint16){GUINT16_TO_LE(digit)}, sizeof digit, 1, out);
    }
}

/* The format must have a time, so one that was not measured is NaN. pstats prints that as nan. */
static void put_seconds(const EsCell *row, guint column, gboolean is_timed, FILE *out)
{
    union {
        double real;
        guint64 bits;
    } seconds = {is_timed ? (double)row[column].number / 1e9 : NAN};
    fputc('g', out);
    fwrite(&(guint64){GUINT64_TO_LE(seconds.bits)}, sizeof seconds, 1, out);
}

/* pstats prints names to the terminal as they are. */
static void put_text(const char *text, FILE *out)
{
    g_autofree char *printable = es_text_printable(text);
    put_head('u', strlen(printable), out);
    fputs(printable, out);
}

static void put_function(const EsCell *function, FILE *out)
{
    put_head('(', 3, out);
    put_text(function[ES_CALL_FILE].text, out);
    put_integer(function[ES_CALL_LINE].number, out);
    put_text(function[ES_CALL_NAME].text, out);
}

/* pstats wants the primitive calls first for a function, but second for an edge. */
static void put_entry(const EsCell *row, const GPtrArray *callers, gboolean is_timed, FILE *out)
{
    put_function(&row[ES_FUNCTION_NAME], out);
    put_head('(', 5, out);
    put_integer(row[ES_FUNCTION_PRIMITIVE_CALLS].number, out);
    put_integer(row[ES_FUNCTION_CALLS].number, out);
    put_seconds(row, ES_FUNCTION_SELF, is_timed, out);
    put_seconds(row, ES_FUNCTION_CUMULATIVE, is_timed, out);
    fputc('{', out);
    for (guint i = 0; callers && i < callers->len; i++) {
        const EsCell *edge = callers->pdata[i];
        put_function(&edge[ES_EDGE_CALLER_NAME], out);
        put_head('(', 4, out);
        put_integer(edge[ES_EDGE_CALLS].number, out);
        put_integer(edge[ES_EDGE_PRIMITIVE_CALLS].number, out);
        put_seconds(edge, ES_EDGE_SELF, is_timed, out);
        put_seconds(edge, ES_EDGE_CUMULATIVE, is_timed, out);
    }
    fputc('0', out);
}

/* The format has no remarks, so a note is a built-in function that was never called. */
static void put_note(const char *note, FILE *out)
{
    g_autofree char *name = g_strdup_printf("<%s>", note);
    put_entry(
        (EsCell[ES_MAX_COLUMNS]){
            [ES_FUNCTION_NAME] = {.text = name}, [ES_FUNCTION_FILE] = {.text = "~"}},
        NULL, TRUE, out);
}

static void write_pstats(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_auto(EsCallGraph) graph = es_call_graph_of(recording);
    fputc('{', out);
    for (guint i = 0; i < graph.nodes->len; i++) {
        const EsCallNode *node = &g_array_index(graph.nodes, EsCallNode, i);
        put_entry(node->row, node->callers, graph.is_timed, out);
    }
    if (!graph.nodes->len)
        put_note("no calls", out); /* pstats refuses an empty dictionary */
    g_auto(GStrv) losses = es_note_losses(recording);
    for (char **loss = losses; *loss; loss++)
        put_note(*loss, out);
    fputc('0', out);
}

const EsFormat es_pstats_format = {
    "pstats", {".pstats", ".prof"}, write_pstats, ES_FORMAT_BINARY, es_has_call_graph};
