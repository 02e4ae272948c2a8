#pragma once

#include "recording/recording.h"

/* Folds each specialised opcode into its family, in the opcodes and the pairs. */
void es_recording_fold_families(EsRecording *recording);
