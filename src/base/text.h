/* Names come from the target and may hold any bytes. These make them safe to store and to show. */
#pragma once

#include <glib.h>

/* Valid UTF-8: each NUL and each undecodable byte becomes \xNN. */
char *es_text_valid(const char *bytes, gsize size);

/* Safe for a terminal: control and formatting characters become escapes too. */
char *es_text_printable(const char *text);

/* The terminal columns that printable text takes. */
guint es_text_width(const char *text);

/* `wording` as it reads after `count`. In it, "{was|were}" is a choice between the singular and the
 * plural, and "{s}" is an ending of the plural. */
char *es_text_for_count(const char *wording, guint64 count);

/* The count itself, and then that. */
char *es_text_counted(guint64 count, const char *wording);

/* Printable text that takes at most `width` columns. If need be, its middle is left out. */
char *es_text_fitted(const char *text, guint width);

/* The one of the NULL-terminated `candidates` that `word` is most likely a slip for, or NULL. */
const char *es_text_nearest(const char *word, const char *const *candidates);
