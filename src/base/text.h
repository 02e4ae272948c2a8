/* Names come from the target and may hold any bytes. These make them safe to store and to show. */
#pragma once

#include "base/pool.h"

/* Valid UTF-8: each NUL and each undecodable byte becomes \xNN. */
char *es_text_valid(const char *bytes, gsize size);

/* Safe for a terminal: control and formatting characters become escapes too. */
char *es_text_printable(const char *text);

/* The terminal columns that printable text takes. */
guint es_text_width(const char *text);

/* The one of the NULL-terminated `candidates` that `word` is most likely a slip for, or NULL. */
const char *es_text_nearest(const char *word, const char *const *candidates);
