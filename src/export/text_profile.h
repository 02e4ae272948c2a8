/* The text report of `profile`. */
#pragma once

#include "export/format.h"

void es_print_profile(const EsRecording *recording, const EsOptions *options, FILE *out);
