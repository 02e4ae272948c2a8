#include "export/streams/writer.h"

void es_put_names(GString *text, const EsSubject *subject, const char *between)
{
    es_put_string(es_put(text, ",\"name\":"), subject->name);
    es_put_word(es_put(text, ","), between);
    es_put_string(es_put(text, "\"module\":"), subject->module);
    if (*subject->file)
        es_put_string(es_put(text, ",\"file\":"), subject->file);
}

void es_put_loss(GString *text, const EsRecording *recording)
{
    es_put(text, "{");
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at)) {
        es_put_string(text, g_tree_node_key(at));
        es_put_number(es_put(text, ":"), *(const guint64 *)g_tree_node_value(at));
        if (g_tree_node_next(at))
            es_put(text, ",");
    }
    es_put(text, "}");
}
