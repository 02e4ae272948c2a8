/* The loader's side of bpf/tally.bpf.c. */
#pragma once

#include "collect/collector.h"
#include "collect/probes/ledger.h"

typedef struct EsKernel EsKernel;

/* Called for each record of the ring buffer, from the main loop or a drain. */
typedef void (*EsNoticeHandler)(const struct es_notice *notice, void *context);

EsKernel *es_kernel_new(const EsTracer *tracer, const struct evalsnoop_slot *request,
                        EsNoticeHandler handle, void *context, GError **error);
void es_kernel_free(EsKernel *kernel);

/* Attaches to the image unless that is done already. Returns our lease on it, or -1. */
int es_kernel_attach(EsKernel *kernel, const EsImage *image, GError **error);

/* Moves all that was sent so far to the ledger, and its loss to the recording. The names that it
 * refers to have been handled when this returns. */
void es_kernel_drain(EsKernel *kernel, EsLedger *ledger, EsRecording *recording);

/* Handles the notices that have been sent so far. */
void es_kernel_take_notices(EsKernel *kernel);

/* Finds and forgets a lane of the process that had events dropped. `end` is the number after that
 * of the last one. */
gboolean es_kernel_take_drop(EsKernel *kernel, guint64 process, guint *lane, guint64 *end);

/* All that has found no room in the maps so far. */
struct es_overflow es_kernel_overflow(const EsKernel *kernel);

enum es_standing es_kernel_standing(const EsKernel *kernel, guint64 process);
void es_kernel_forget_process(EsKernel *kernel, guint64 process);

/* While a lane is watched, es_kernel_mark() gives the sequence number of its latest records. */
gboolean es_kernel_watch_lane(EsKernel *kernel, const struct es_lane_key *lane);
guint64 es_kernel_mark(const EsKernel *kernel, const struct es_lane_key *lane);
void es_kernel_forget_lane(EsKernel *kernel, const struct es_lane_key *lane);
