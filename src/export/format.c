#include "export/format.h"

#include <string.h>

#include "base/error.h"
#include "export/text.h"
#include "recording/save.h"

const EsOption es_output_options[] = {
    {"output", 'o', ES_OPTION_TEXT, "FILE", "write the report to FILE, not to standard output"},
    {"format", 0, ES_OPTION_TEXT, "NAME", "text or json (default: by FILE's suffix, else text)"},
    {"limit", 'n', ES_OPTION_NUMBER, "ROWS", "rows in each text table; 0 for all", "20", 0,
     G_MAXINT},
    {NULL},
};

static void write_json(const EsRecording *recording, const EsView *view, FILE *out)
{
    es_recording_save(recording, out);
}

static const EsFormat formats[] = {
    {"text", ".txt", es_write_text},
    {"json", ".json", write_json},
};

const EsFormat *es_format_choose(const EsOptions *options, const char *verb, GError **error)
{
    const char *name = es_options_text(options, "format");
    const char *path = es_options_text(options, "output");
    g_autoptr(GString) hint = g_string_new("choose one of:");
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        const EsFormat *format = &formats[i];
        if (name ? strcmp(name, format->name) == 0 : path && g_str_has_suffix(path, format->suffix))
            return format;
        g_string_append_printf(hint, "%s %s", i ? "," : "", format->name);
    }
    if (!name)
        return &formats[0];
    es_set_error(error, ES_ERROR_USAGE, hint->str, "%s has no format '%s'", verb, name);
    return NULL;
}
