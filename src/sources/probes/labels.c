#include "sources/probes/labels.h"

#include <string.h>

#include "base/pool.h"
#include "base/text.h"

void es_label_request(const char *name, struct evalsnoop_slot *request)
{
    if (!name)
        return;
    request->features |= EVALSNOOP_FEATURE_LABELS;
    g_strlcpy(request->variable, name, sizeof request->variable);
}

/* The piece comes from the target, so its figures are checked. */
char *es_label_take(EsLabelPieces *pieces, const struct evalsnoop_event *piece)
{
    gsize offset = piece->line, whole = piece->depth;
    if ((offset && offset != pieces->size) || offset >= whole || whole > sizeof pieces->bytes) {
        pieces->size = 0;
        return NULL;
    }
    gsize size = MIN(whole - offset, sizeof piece->text);
    memcpy(pieces->bytes + offset, piece->text, size);
    pieces->size = offset + size < whole ? offset + size : 0;
    return pieces->size ? NULL : es_text_valid(pieces->bytes, whole);
}

const char *es_label_intern(const char *text)
{
    const char *interned = text ? es_intern_if_room(text, strlen(text)) : es_intern("");
    return interned ? interned : es_constant("<too many names>");
}
