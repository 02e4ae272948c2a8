/* Choosing among the parts of a recording of several verbs, for `report` and `diff`. */
#pragma once

#include "cli/formats.h"

/* Reads and merges the files. `part`, unless it is NULL, is the value of --part. */
EsRecording *es_load_part(EsTexts files, const char *part, GError **error);

/* What to show of `whole`. That is all of it, unless the format, the table or the weight that the
 * user chose is for a single verb. Then it is the one part that has those; if several do, or none,
 * this fails. With `compares`, the format is for a comparison, and so suits any verb. */
EsRecording *es_choose_part(EsRecording *whole, const EsOutputChoice *choice, gboolean compares,
                            GError **error);
