#pragma once

#include "export/format.h"

/* The values of --sort. */
extern const char *const es_trace_orders[];

void es_print_trace(const EsRecording *recording, const EsOptions *options, FILE *out);
