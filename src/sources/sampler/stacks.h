/* Turns the sampler's records into named stacks, and its tallies into their times. */
#pragma once

#include "sources/sampler/walkers.h"

/* What to sample. */
typedef struct {
    guint64 frequency;       /* on each CPU */
    gboolean native, kernel; /* also the frames of C, and those of the kernel */
    gboolean off_cpu, wall;  /* the waits in place of the running time; or both */
} EsSampling;

/* What one thread did in one stack, since that was last handed over. Texts are interned. */
typedef struct {
    guint64 process;
    guint tid;
    const char *thread, *opcode;
    const EsStack *stack;
    guint64 samples, cpu_ns;
    guint64 waits, off_cpu_ns;
} EsSampledStack;

/* Returns whether it kept the stack. The flaws of one that it did not are no loss. */
typedef gboolean (*EsStackHandler)(const EsSampledStack *sampled, void *context);

typedef struct EsStacks EsStacks;

/* `sampling` must outlive it. */
EsStacks *es_stacks_new(EsSource *source, const EsSampling *sampling, EsStackHandler handle,
                        void *context, GError **error);
void es_stacks_free(EsStacks *stacks);

/* Says how a program is to walk the frames of an interpreter, and enters any layout in `layouts`,
 * the program's array of that name. If this fails, `target` is left as it was. */
gboolean es_stacks_describe(EsStacks *stacks, const EsInterpreter *interpreter,
                            struct es_layout *layouts, struct es_target *target, GError **error);

/* Made on first use. */
EsSampled *es_stacks_process(EsStacks *stacks, guint64 id, enum es_walker_kind walker,
                             guint layout_index);
gboolean es_stacks_have_seen(const EsStacks *stacks, guint64 process_id);

/* A ring_buffer_sample_fn for any struct es_record. */
int es_stacks_take_record(void *stacks, void *record, size_t size);

/* These two say what happened under a key in this round. */
void es_stacks_add_counts(EsStacks *stacks, guint64 key, const struct es_sample_counts *tally);
void es_stacks_add_open_wait(EsStacks *stacks, guint64 key, guint64 so_far_ns);

/* Hands over the round's stacks, and forgets what is no longer needed. Those that are being unwound
 * come in a later round, unless this is the `last`. `known_codes` is the BPF map of that name. */
void es_stacks_end_round(EsStacks *stacks, int known_codes, gboolean last);

/* Hands over the samples from before the process was known to hold an interpreter. */
void es_stacks_add_early(EsStacks *stacks, guint64 process_id, guint64 samples);
