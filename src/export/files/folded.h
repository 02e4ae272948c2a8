/* Stacks as text: the frames, root first, with semicolons between them. */
#pragma once

#include "recording/stack.h"

/* Remembers the text of each frame. */
typedef GHashTable EsFolding;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsFolding, g_hash_table_unref)

EsFolding *es_folding_new(void);

/* Replaces the contents of `text`. */
void es_fold(EsFolding *folding, const EsStack *stack, GString *text);
