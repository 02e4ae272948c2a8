#include "export/notes.h"

#include <stdlib.h>

#include "base/text.h"
#include "export/text.h"

char *es_note_command(const EsRecording *recording)
{
    GTreeNode *first = g_tree_node_first(recording->processes);
    return es_text_printable(first ? ((EsProcessInfo *)g_tree_node_value(first))->command : "");
}

GStrv es_note_losses(const EsRecording *recording)
{
    char *text = NULL;
    size_t size;
    FILE *lines = open_memstream(&text, &size);
    es_print_loss(recording, "Lost, ", lines);
    fclose(lines);
    GStrv notes = g_strsplit(g_strchomp(text), "\n", 0);
    free(text);
    return notes;
}
