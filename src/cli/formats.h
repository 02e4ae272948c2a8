/* The table of output formats, and the options that choose among them. */
#pragma once

#include "base/option.h"
#include "export/view.h"

/* NULL-terminated. */
extern const EsFormat *const es_formats[];

typedef struct {
    EsView view;
    const char *format; /* its name, or NULL to go by the output's suffix */
} EsOutputChoice;

/* Both fill an EsOutputChoice. The second has --table and --weight. */
extern const EsOption es_output_options[], es_selection_options[];

/* The format that was asked for, by name or by suffix, whatever it can show; or NULL. */
const EsFormat *es_format_asked_for(const EsOutputChoice *choice);

gboolean es_format_suits(const EsFormat *format, const EsContents *contents);

/* Sets the view's format. Fails if that does not suit such recordings. */
gboolean es_format_choose(EsOutputChoice *choice, const EsContents *contents, GError **error);

/* Fails if the view names a table or a weight that such recordings do not have. */
gboolean es_check_selection(const EsView *view, const EsContents *contents, GError **error);
