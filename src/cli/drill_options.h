/* The options with which a user drills into a report. Each is declared once, and is offered for
 * every verb whose tables have what it needs. */
#pragma once

#include "cli/parser.h"
#include "export/view.h"

/* Binds those that suit such recordings to the view. */
void es_bind_drill_options(EsParser *parser, const EsContents *contents, EsView *view);

/* The same for es_parser_allow(). */
void es_allow_drill_options(EsParser *parser, const EsContents *contents);

/* Fills `group` with the option --sort for an EsView. Its help lists the keys, unless `contents` is
 * NULL because the verb is not yet known. */
void es_declare_sort(EsOption group[2], const EsContents *contents);

/* Fails if the view's options do not go together, or with its format. The verbs being shown are
 * the keys of the view's `configs`, or else just `contents`. */
gboolean es_check_drill_options(const EsView *view, const EsContents *contents, GError **error);
