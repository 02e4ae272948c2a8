/* The text of a program's source file, as the recordings of `lines` keep it. */
#pragma once

#include <glib.h>

enum {
    ES_MAX_SOURCE_BYTES = 4 << 20,
};

/* A digest of the text, interned. */
const char *es_source_version(GBytes *text);

/* Its lines, as Python numbers them: valid UTF-8, interned, and cut if they are very long. */
GPtrArray *es_source_lines(GBytes *text);
