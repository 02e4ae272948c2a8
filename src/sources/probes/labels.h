/* Labels and the names of tasks, which come in pieces among the events of a lane. */
#pragma once

#include <glib.h>

#include "evalsnoop/abi.h"

/* Asks for labels from the variable of this name, unless that is NULL. */
void es_label_request(const char *name, struct evalsnoop_slot *request);

/* Set `size` to 0 at first, and after a gap. */
typedef struct {
    gsize size;
    char bytes[EVALSNOOP_LABEL_BYTES];
} EsLabelPieces;

/* Takes one piece. If it completes a text, returns that as valid UTF-8, for g_free(). */
char *es_label_take(EsLabelPieces *pieces, const struct evalsnoop_event *piece);

/* For a row of a table. `text` may be NULL. */
const char *es_label_intern(const char *text);
