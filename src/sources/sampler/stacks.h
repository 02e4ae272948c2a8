/* Turns the sampler's records into named stacks, and matches its counts with them.
 *
 * BPF counts samples and waits under a key, which is a hash of the stack, and sends the stack
 * itself through a ring buffer only when the key is new to its map. So each stack is named once and
 * kept under its key, and the counts are added to it as they come. A round is one collection. At
 * its end each stack with new counts goes to the handler, and those that have been idle for a few
 * rounds are forgotten. A stack with C frames first goes through the unwinder's thread, and its
 * counts wait for it. */
#pragma once

#include "sources/sampler/walkers.h"

/* What to sample. */
typedef struct {
    guint64 frequency;       /* on each CPU */
    gboolean native, kernel; /* also the frames of C, and those of the kernel */
    gboolean off_cpu, wall;  /* only the waits; or both waits and running time */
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

/* Returns whether it kept the stack. If not, flaws such as a cut are not counted as losses. */
typedef gboolean (*EsStackHandler)(const EsSampledStack *sampled, void *context);

typedef struct EsStacks EsStacks;

/* `sampling` must outlive it. */
EsStacks *es_stacks_new(EsSource *source, const EsSampling *sampling, EsStackHandler handle,
                        void *context, GError **error);
void es_stacks_free(EsStacks *stacks);

/* Fills `target`, which tells a BPF program how to walk this interpreter's frames, and adds any new
 * layout to `layouts`, that program's array. If this fails, `target` is left as it was. */
gboolean es_stacks_describe(EsStacks *stacks, const EsInterpreter *interpreter,
                            struct es_layout *layouts, struct es_target *target, GError **error);

/* The process with this id, which is created on first use. */
EsSampled *es_stacks_process(EsStacks *stacks, guint64 id, enum es_walker_kind walker,
                             guint layout_index);
gboolean es_stacks_have_seen(const EsStacks *stacks, guint64 process_id);

/* A ring_buffer_sample_fn for any struct es_record. */
int es_stacks_take_record(void *stacks, void *record, size_t size);

/* Names the stack that came with an event, and counts its flaws as losses. Fills up to
 * ES_MAX_DEPTH + 1 `frames`, root first, and returns how many there are. */
guint es_stacks_name_event(EsStacks *stacks, const struct es_record *record,
                           struct es_event_stack stack, const struct es_walked_frame *walked,
                           const EsFrame **frames);

/* These two say what happened under a key in this round. */
void es_stacks_add_counts(EsStacks *stacks, guint64 key, const struct es_sample_counts *counts);
void es_stacks_add_open_wait(EsStacks *stacks, guint64 key, guint64 so_far_ns);

/* Hands over the round's stacks, and forgets what is no longer needed. Those that are being unwound
 * come in a later round, unless this is the `last`. */
void es_stacks_end_round(EsStacks *stacks, EsAnnounced announced, gboolean last);

/* Hands over the samples from before the process was known to hold an interpreter. */
void es_stacks_add_early(EsStacks *stacks, guint64 process_id, guint64 samples);
