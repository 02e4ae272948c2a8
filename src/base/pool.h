/* The pool of interned texts: it keeps one copy of each, so equal texts are equal pointers.
 *
 * A traced process can invent names without end, and an ordinary one does so for its threads. So
 * the pool has a limit, and a command that runs for ever sweeps it between turns of the main loop.
 * A sweep frees every text that nobody holds, and nothing else frees any. So a text that is used
 * within one turn needs no care, and a struct that keeps one for longer holds it. Only the main
 * thread may use the pool. */
#pragma once

#include <glib.h>

#define ES_POOL_BYTES ((gsize)256 << 20)

/* Interns valid UTF-8, however full the pool is. The empty text is never freed. */
const char *es_intern(const char *text);

/* The same, held for ever: for the program's own words, of which there are few. */
const char *es_constant(const char *text);

/* Interns any bytes, after es_text_valid(). NULL if the text is new and the pool is full. */
const char *es_intern_if_room(const char *bytes, gsize size);

/* The same, but the text is held for ever, and a full pool gives "<too many names>". */
const char *es_intern_for_ever(const char *bytes, gsize size);

/* Each hold needs one release. Both are harmless for NULL and for a text from outside the pool. */
const char *es_text_hold(const char *text);
void es_text_release(const char *text);

/* Frees the texts that nobody holds. Frames hold theirs, so es_sweep() frees frames first. */
void es_pool_sweep(void);

/* Counts another allocation against the pool's limit, or with a negative size takes it off. */
void es_pool_count(gssize bytes);
gsize es_pool_bytes(void);
gboolean es_pool_is_full(void);
