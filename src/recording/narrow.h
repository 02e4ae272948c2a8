/* Narrows a finished recording to some functions, as `report -f` does.
 *
 * A row stays if its stack passes through one of them, or if it names one, as the caller or as
 * itself. A table that tells nothing of functions cannot be narrowed. It is emptied and listed as
 * left out, so that its figures do not pass for those of the chosen functions. */
#pragma once

#include "recording/recording.h"

/* A list with the globs of each narrowing, and a list of the tables or parts that were left out. */
#define ES_SETTING_NARROWED "narrowed"
#define ES_SETTING_LEFT_OUT "left-out"

/* The set of the frames in its stacks, and of the functions that its rows name. */
GHashTable *es_recording_functions(const EsRecording *recording);

/* Fails if nothing can be narrowed, or nothing matches. Warns of a glob that matches nothing. */
gboolean es_narrowing_check(const EsRecording *recording, const char *const *globs, GError **error);

void es_recording_narrow(EsRecording *recording, const char *const *globs);

gboolean es_is_left_out(const EsRecording *recording, const EsSchema *schema);

/* A sentence on how the recording was narrowed, or NULL if it was not. */
char *es_narrowing_text(const EsRecording *recording);
