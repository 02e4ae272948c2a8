/* A process that stands still, as the loader would see it if some words of its memory were wrong.
 *
 * Blind changes to megabytes would hit nothing. So a reader first runs on the healthy memory while
 * the words that it looks at are noted, and an input then damages some of those. The process itself
 * is never changed. */
#pragma once

#include "fuzz.h"

typedef struct {
    GHashTable *pages; /* what has been copied so far; NULL for a page that is not mapped */
    int memory;
} Original;

/* From now on all reads of a process's memory go to `original`, undamaged. Their addresses are
 * added to `words` (guint64), each once. */
void note_words(Original *original, GArray *words);

/* From now on they go there with the damage that the rest of the input describes. */
void damage_words(Original *original, const GArray *words, Input *input);
