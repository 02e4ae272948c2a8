#pragma once

#include <stdio.h>

/* A stream that compresses into `out`. Closing it ends the gzip member and leaves `out` open.
 * Errors show on `out`. */
FILE *es_gzip_open(FILE *out);
