/* The text of the lines that a dump's frames are at. */
#pragma once

#include "recording/recording.h"

/* Fills the table of source in a recording of this one process. Files are found as the process sees
 * them, and are read only if its user may read them. */
void es_dump_add_source(EsRecording *recording, guint64 process);
