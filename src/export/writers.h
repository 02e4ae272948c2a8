/* The writers in the table of formats. Each has a file of its own. */
#pragma once

#include "export/format.h"

void es_write_folded(const EsRecording *recording, const EsView *view, FILE *out);
