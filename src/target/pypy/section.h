/* A copy of some of a file's memory, to be searched. Addresses are the file's own.
 *
 * Pieces are read as they are needed. A search that ends early then takes a few milliseconds, in
 * which a launched PyPy runs without being sampled. */
#pragma once

#include "target/image.h"

typedef struct {
    const EsImage *image;
    guint64 start;
    gsize size;
    guint8 *bytes;
    gboolean *is_read; /* for each piece */
} EsSectionCopy;

/* It is empty if it is larger than any PyPy's. What the file does not hold reads as zeros. */
EsSectionCopy es_section_copy(const EsImage *image, guint64 start, guint64 size);
void es_section_clear(EsSectionCopy *copy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsSectionCopy, es_section_clear)

/* The `size` bytes at `address`, or NULL. */
const guint8 *es_section_at(const EsSectionCopy *copy, guint64 address, guint64 size);

/* 0 if it lies outside. */
guint64 es_section_word(const EsSectionCopy *copy, guint64 address);

/* The address of the first aligned word after `after` that holds `value`, or 0. */
guint64 es_section_find(const EsSectionCopy *copy, guint64 value, guint64 after);
