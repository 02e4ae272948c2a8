/* The text of a program's source file, as the recordings of `lines` keep it. */
#pragma once

#include <glib.h>

/* NULL if `fd` is -1, or the file is empty, unreadable or too large to be source. */
GBytes *es_file_text_read(int fd);

/* A digest of the text, interned. */
const char *es_file_text_version(GBytes *text);

/* Its lines, as Python numbers them: valid UTF-8, interned, and cut if they are very long. */
GPtrArray *es_file_text_lines(GBytes *text);
