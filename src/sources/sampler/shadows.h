/* The sampler's dealings with interpreters that describe themselves. It takes a slot in each, so
 * that the threads keep shadow stacks, and receives the names of what those hold. */
#pragma once

#include "bpf/walk.h"
#include "session/source.h"

typedef struct EsShadows EsShadows;

/* Whether the image is sampled this way. CPython's own frames can be read, which costs it less. */
gboolean es_shadows_serve(const EsImage *image);
gboolean es_shadows_check(const EsTracer *tracer, const EsImage *image, GError **error);

/* Nothing is loaded or attached until there is such an interpreter. */
EsShadows *es_shadows_new(EsTracer *tracer);
void es_shadows_free(EsShadows *shadows);

/* Call before es_shadows_add(). Returns the token that the stacks will bear, or 0. */
guint64 es_shadows_prepare(EsShadows *shadows, const EsProcess *process, GError **error);

/* As those of EsCollector. */
gboolean es_shadows_add(EsShadows *shadows, const EsProcess *process, GError **error);
void es_shadows_remove(EsShadows *shadows, const EsProcess *process);
void es_shadows_collect(EsShadows *shadows, gboolean last);

/* Sets the bit of each EsLoss that applies in `flaws`. */
const EsFrame *es_shadows_frame(EsShadows *shadows, const struct es_walked_frame *walked,
                                guint64 *flaws);

/* The name of an opcode or a thread, interned; "" if it has none. */
const char *es_shadows_name(EsShadows *shadows, guint64 id);
