/* Names from a traced process may hold any bytes. These make them safe to store and to show. */
#pragma once

#include <glib.h>

/* Valid UTF-8: each NUL and each undecodable byte becomes \xNN. */
char *es_text_valid(const char *bytes, gsize size);

/* Safe for a terminal: control and formatting characters become escapes too. */
char *es_text_printable(const char *text);

/* The terminal columns that printable text takes. */
guint es_text_width(const char *text);

/* Puts `wording` in the singular if `count` is 1, and otherwise in the plural. In it, "{was|were}"
 * gives both forms, and "{s}" appears only in the plural. */
char *es_text_for_count(const char *wording, guint64 count);

/* The same with the count in front, as in "1,234 calls". */
char *es_text_counted(guint64 count, const char *wording);

/* Printable text that takes at most `width` columns. If need be, its middle is left out. */
char *es_text_fitted(const char *text, guint width);

/* The one of the NULL-terminated `candidates` that `word` is most likely a typo of, or NULL. */
const char *es_text_nearest(const char *word, const char *const *candidates);
