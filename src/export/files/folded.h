/* Stacks as text: the frames, root first, with semicolons between them. */
#pragma once

#include "recording/stack.h"

/* A cache of the text of each frame. */
typedef GHashTable EsFolding;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsFolding, g_hash_table_unref)

EsFolding *es_folding_new(void);

/* Replaces the contents of `text` with the folded stack. */
void es_fold(EsFolding *folding, const EsStack *stack, GString *text);
