/* What the page is told about a recording: all its words, and what can be worked out beforehand. */
#pragma once

#include "export/view.h"

json_t *es_guide_to(const EsRecording *recording, const EsView *view);
