#include "target/pypy/section.h"

#include <string.h>

#include "target/elf/elf_file.h"

enum {
    MAX_BYTES = 128 << 20,
    PIECE_BYTES = 64 << 10,
};

EsSectionCopy es_section_copy(const EsImage *image, guint64 start, guint64 size)
{
    if (size > MAX_BYTES || start + size < start)
        return (EsSectionCopy){0};
    return (EsSectionCopy){image, start, size, g_malloc(size),
                           g_new0(gboolean, size / PIECE_BYTES + 1)};
}

void es_section_clear(EsSectionCopy *copy)
{
    g_clear_pointer(&copy->bytes, g_free);
    g_clear_pointer(&copy->is_read, g_free);
}

static void read_piece(const EsSectionCopy *copy, gsize piece)
{
    gsize offset = piece * PIECE_BYTES, size = MIN(PIECE_BYTES, copy->size - offset);
    if (!es_elf_read(copy->image->fd, copy->image->segments, copy->start + offset,
                     copy->bytes + offset, size))
        memset(copy->bytes + offset, 0, size);
    copy->is_read[piece] = TRUE;
}

const guint8 *es_section_at(const EsSectionCopy *copy, guint64 address, guint64 size)
{
    guint64 offset = address - copy->start;
    if (offset >= copy->size || size > copy->size - offset)
        return NULL;
    for (gsize piece = offset / PIECE_BYTES; piece * PIECE_BYTES < offset + size; piece++)
        if (!copy->is_read[piece])
            read_piece(copy, piece);
    return copy->bytes + offset;
}

guint64 es_section_word(const EsSectionCopy *copy, guint64 address)
{
    guint64 word = 0;
    const guint8 *bytes = es_section_at(copy, address, sizeof word);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word;
}

guint64 es_section_find(const EsSectionCopy *copy, guint64 value, guint64 after)
{
    const guint64 *words = (const guint64 *)copy->bytes;
    gsize i = after < copy->start ? 0 : (after - copy->start) / 8 + 1, count = copy->size / 8;
    while (i < count) {
        gsize end = MIN((i * 8 / PIECE_BYTES + 1) * PIECE_BYTES / 8, count);
        es_section_at(copy, copy->start + 8 * i, 8);
        for (; i < end; i++)
            if (words[i] == value)
                return copy->start + 8 * i;
    }
    return 0;
}
