/* What the fuzzers share. Each NAME_fuzz.c defines the first two functions. */
#pragma once

#include "base/fd.h"
#include "verbs/table.h"

/* What is left of an input. Once it runs out, it gives zeros. */
typedef struct {
    const guint8 *at;
    gsize size;
} Input;

/* Calls add_seed() for some inputs that are valid. */
void make_seeds(void);

/* Must neither crash, leak nor hang. It checks what else it can with g_assert(). */
void fuzz(Input *input);

void add_seed(const void *data, gsize size);
#define ADD_SEED(literal) add_seed(literal, sizeof(literal) - 1)

void take_bytes(Input *input, void *into, gsize size);
guint take_byte(Input *input);

/* Small numbers take one byte, so that they often repeat, and so do the extremes. */
guint64 take_number(Input *input);

/* The input up to the next byte 1, which is skipped. It lets an input hold several files. */
Input take_part(Input *input);

/* A descriptor of a file with the rest of the input. */
int take_file(Input *input);

/* Writes the recording in each format that suits it, with the view options that `choices` picks. */
void export_all(const EsRecording *recording, guint choices);

/* The same for one format, with the default options. */
void export_as(const EsRecording *recording, const char *format);
