/* Turns the sampler's records into named stacks, and its tallies into rows. */
#pragma once

#include "collect/collector.h"
#include "collect/profile_process.h"
#include "collect/profile_shadows.h"

typedef struct EsStacks EsStacks;

/* Rows go to the tracer's recording. A sample stands for `period_ns`. */
EsStacks *es_stacks_new(EsTracer *tracer, EsShadows *shadows, guint64 period_ns, GError **error);
void es_stacks_free(EsStacks *stacks);

/* Says how a program is to walk the frames of a CPython, and enters its layout in `layouts`, the
 * program's array of that name. If this fails, `target` is left as it was. */
gboolean es_stacks_describe(EsStacks *stacks, const EsInterpreter *interpreter,
                            struct es_layout *layouts, struct es_target *target, GError **error);

/* Made on first use. */
EsSampled *es_stacks_process(EsStacks *stacks, guint64 id, enum es_walker_kind walker,
                             guint layout_index);
gboolean es_stacks_have_seen(const EsStacks *stacks, guint64 process_id);

/* A ring_buffer_sample_fn for any struct es_record. */
int es_stacks_take_record(void *stacks, void *record, size_t size);

/* These two say what happened under a key in this round. */
void es_stacks_add_tally(EsStacks *stacks, guint64 key, const struct es_sample_counts *tally);
void es_stacks_add_open_wait(EsStacks *stacks, guint64 key, guint64 so_far_ns);

/* Waits for the stacks that are being unwound. Otherwise their rows come in a later round. */
void es_stacks_finish(EsStacks *stacks);

/* Adds the round's rows to the recording, and forgets what is no longer needed. */
void es_stacks_end_round(EsStacks *stacks, int known_codes);

/* Adds a row for samples from before the process was known to hold an interpreter. */
void es_stacks_add_early(EsStacks *stacks, guint64 process_id, guint64 samples);
