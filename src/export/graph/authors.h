/* Whose code a frame is: the user's own, a library's, or the interpreter's glue. A recording has
 * only names and paths to tell that by. */
#pragma once

#include "export/view.h"

typedef enum {
    ES_AUTHOR_OWN,     /* so is whatever -f names, and a marker, which is never folded */
    ES_AUTHOR_LIBRARY, /* the standard library, installed packages, and all that is not Python */
    ES_AUTHOR_GLUE,    /* C functions that only start the interpreter, or pass a call along */
} EsAuthor;

EsAuthors *es_authors_new(const EsRecording *recording, const EsView *view);
void es_authors_free(EsAuthors *authors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsAuthors, es_authors_free)

EsAuthor es_author_of(EsAuthors *authors, const EsFrame *frame);

/* The set of the frames in the recording's stacks, and of the functions that its rows name. */
GHashTable *es_authors_frames(const EsAuthors *authors);

/* Whether the program is itself an installed package, for all that can be told. Then every
 * installed package counts as the user's own. */
gboolean es_program_is_installed(const EsAuthors *authors);
