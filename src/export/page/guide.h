/* What the page is told about a recording: all its words, and what can be worked out beforehand. */
#pragma once

#include "export/format.h"

json_t *es_guide_to(const EsRecording *recording, const EsOptions *options);
