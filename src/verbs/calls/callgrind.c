/* Callgrind's format, with one event: nanoseconds of running time, or under --no-time calls. */
#include "base/text.h"
#include "export/notes.h"
#include "recording/numbering.h"
#include "verbs/calls/call_graph.h"

typedef struct {
    EsNumbering *files, *functions;
    FILE *out;
    guint own_cost, edge_cost; /* columns */
} Writer;

/* Every name is given an alias, so none that begins with "(1)" can be mistaken for one. */
static void write_name(const char *key, EsNumbering *aliases, const char *name, FILE *out)
{
    guint known = aliases->items->len;
    guint alias = es_number(aliases, es_intern(name));
    g_autofree char *printable = alias > known ? es_text_printable(name) : NULL;
    fprintf(out, "%s=(%u)%s%s\n", key, alias, printable ? " " : "", printable ? printable : "");
}

/* Some readers tell functions apart by name alone, so the name holds the location too. */
static void select_function(const Writer *writer, const char *file_key, const char *name_key,
                            const EsCell *function)
{
    const char *file = *function[ES_CALL_FILE].text ? function[ES_CALL_FILE].text : "???";
    g_autofree char *name =
        g_strdup_printf("%s (%s:%" G_GUINT64_FORMAT ")", function[ES_CALL_NAME].text, file,
                        function[ES_CALL_LINE].number);
    write_name(file_key, writer->files, file, writer->out);
    write_name(name_key, writer->functions, name, writer->out);
}

static void write_function(const Writer *writer, const EsCallNode *node)
{
    guint64 line = node->row[ES_FUNCTION_LINE].number;
    fputc('\n', writer->out);
    select_function(writer, "fl", "fn", &node->row[ES_FUNCTION_NAME]);
    fprintf(writer->out, "%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n", line,
            node->row[writer->own_cost].number);
    for (guint i = 0; i < node->callees->len; i++) {
        const EsCell *edge = node->callees->pdata[i];
        select_function(writer, "cfi", "cfn", &edge[ES_EDGE_NAME]);
        fprintf(writer->out, "calls=%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n",
                edge[ES_EDGE_CALLS].number, edge[ES_EDGE_LINE].number);
        fprintf(writer->out, "%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n", line,
                edge[writer->edge_cost].number);
    }
}

static void write_callgrind(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_autofree char *command = es_note_command(recording);
    fprintf(out, "# callgrind format\nversion: 1\ncreator: evalsnoop " ES_VERSION "\ncmd: %s\n",
            command);
    g_auto(GStrv) losses = es_note_losses(recording);
    for (char **loss = losses; *loss; loss++)
        fprintf(out, "desc: %s\n", *loss);
    g_auto(EsCallGraph) graph = es_call_graph_of(recording);
    fprintf(out, "positions: line\nevents: %s\n", graph.is_timed ? "Nanoseconds" : "Calls");

    g_auto(EsNumbering) files = es_numbering_new();
    g_auto(EsNumbering) functions = es_numbering_new();
    Writer writer = {&files, &functions, out, graph.is_timed ? ES_FUNCTION_SELF : ES_FUNCTION_CALLS,
                     graph.is_timed ? ES_EDGE_CUMULATIVE : ES_EDGE_CALLS};
    guint64 total = 0;
    for (guint i = 0; i < graph.nodes->len; i++) {
        const EsCallNode *node = &g_array_index(graph.nodes, EsCallNode, i);
        write_function(&writer, node);
        total += node->row[writer.own_cost].number;
    }
    fprintf(out, "\ntotals: %" G_GUINT64_FORMAT "\n", total);
}

const EsFormat es_callgrind_format = {
    "callgrind", {".callgrind"}, write_callgrind, 0, es_has_call_graph};
