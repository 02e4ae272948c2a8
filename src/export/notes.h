/* What a recording says about itself, for the formats that have room for remarks. Each note is
 * printable and on one line. */
#pragma once

#include <stdio.h>

#include "recording/weight.h"

/* The command of the first process. */
char *es_note_command(const EsRecording *recording);

/* "command exited with status 3", or the like; NULL unless its run ended badly or was cut short. */
char *es_note_ending(const EsRecording *recording);

/* What a reader of a graph must know: that it is an estimate, how the run ended, and the loss. */
GStrv es_note_cautions(const EsRecording *recording, const EsTable *table, EsWeight weight);

/* A sentence for each kind of loss. */
GStrv es_note_losses(const EsRecording *recording);

/* Prints a line for each kind of loss, after `prefix`. */
void es_print_loss(const EsRecording *recording, const char *prefix, FILE *out);
