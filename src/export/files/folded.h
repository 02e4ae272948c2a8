/* Stacks as text: the frames, root first, with semicolons between them. */
#pragma once

#include "recording/stack.h"

/* Remembers the text of each frame. */
typedef GHashTable EsFolder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsFolder, g_hash_table_unref)

EsFolder *es_folder_new(void);

/* Replaces the contents of `text`. */
void es_fold(EsFolder *folder, const EsStack *stack, GString *text);
