/* The text of a recording's file, however it was compressed or encoded. */
#pragma once

#include <glib.h>

#define ES_MAX_RECORDING_BYTES ((gsize)1 << 30) /* after decompression */

/* Reads `path`, or standard input for "-". The text is UTF-8 with no byte-order mark. Messages do
 * not name the file. */
GString *es_input_read(const char *path, GError **error);

/* The hint for a file that is no recording. */
#define ES_RECORDING_HINT "make one with -o FILE.json, as in `evalsnoop calls -o calls.json -p PID`"
