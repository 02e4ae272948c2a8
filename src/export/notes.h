/* What a recording says about itself, for the formats that have a place for remarks. All of it is
 * printable and on one line. */
#pragma once

#include "recording/recording.h"

/* The command of the first process. */
char *es_note_command(const EsRecording *recording);

/* A sentence for each kind of loss. */
GStrv es_note_losses(const EsRecording *recording);
