/* Folding takes frames out of stacks, so that what they cost goes to the frames that called them.
 * Every row keeps its figures, so totals do not change. The page does the same in stacks.js. */
#pragma once

#include "export/view.h"

/* Folds library frames under --own, and glue unless the view asks for that. Parts are left. */
void es_recording_fold(EsRecording *recording, const EsView *view);

/* A sentence on what was folded, or NULL. */
const char *es_folding_text(const EsRecording *recording);

/* For the page: [name, file, image, "library" or "glue"] of each function that can be folded. */
json_t *es_describe_folds(const EsRecording *recording, const EsView *view);
