#include "cli/parts.h"

#include "base/error.h"
#include "cli/shared_options.h"
#include "recording/load.h"

EsRecording *es_load_part(EsTexts files, const char *part, GError **error)
{
    const EsVerb *verb = part ? es_verb_choose("part", part, error) : NULL;
    if (part && !verb)
        return NULL;
    return es_recording_load(files, es_contents_named, verb ? &verb->contents : NULL, error);
}

EsRecording *es_choose_part(EsRecording *whole, const EsOutputChoice *choice, gboolean compares,
                            GError **error)
{
    const EsFormat *format = es_format_asked_for(choice);
    const EsView *view = &choice->view;
    if (!whole->parts->len || !format ||
        (format->traits & ES_FORMAT_HOLDS_PARTS && !view->table && !view->weight))
        return whole;
    g_autoptr(GString) all = g_string_new(NULL), fitting = g_string_new(NULL);
    EsRecording *chosen = NULL;
    guint count = 0;
    for (guint i = 0; i < whole->parts->len; i++) {
        EsRecording *part = whole->parts->pdata[i];
        g_string_append_printf(all, "%s%s", i ? ", " : "", part->contents->verb);
        if ((compares || es_format_suits(format, part->contents)) &&
            es_check_selection(view, part->contents, NULL)) {
            g_string_append_printf(fitting, "%s%s", count++ ? ", " : "", part->contents->verb);
            chosen = part;
        }
    }
    if (count == 1)
        return chosen;
    g_autofree char *hint =
        count ? g_strconcat("choose one with --part: ", fitting->str, NULL)
              : g_strconcat("record a verb that offers it; this has ", all->str, NULL);
    g_autofree char *asked =
        g_strdup_printf("as %s%s%s%s%s", format->name, view->table ? " with --table " : "",
                        view->table ? view->table : "", view->weight ? " with --weight " : "",
                        view->weight ? view->weight : "");
    es_set_error(error, ES_ERROR_USAGE, hint, "%s of the recording can be shown %s",
                 count ? "more than one part" : "no part", asked);
    return NULL;
}
