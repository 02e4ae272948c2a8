/* The loader's side of bpf/batches.bpf.c. */
#pragma once

#include "session/source.h"
#include "sources/probes/pending.h"
#include "sources/uprobes/attachments.h"

typedef struct EsKernel EsKernel;

/* Called for each record of the ring buffer, from the main loop or a drain. */
typedef void (*EsNoticeHandler)(const struct es_forwarded *notice, void *context);

typedef struct {
    EsFollower *follower;
    const struct evalsnoop_slot *request;
    guint max_entries;
    gboolean per_process;
} EsKernelSetup;

EsKernel *es_kernel_new(const EsKernelSetup *setup, EsNoticeHandler handle, void *context,
                        GError **error);
void es_kernel_free(EsKernel *kernel);

/* Each attachment's `own` is an EsLease. */
EsAttachments *es_kernel_attachments(const EsKernel *kernel);

/* What a followed interpreter that starts from now on arms itself with; NULL for nothing. */
void es_kernel_offer(EsKernel *kernel, const struct evalsnoop_slot *request);

/* Lets such an interpreter go on: the loader has seen what it needs of it. */
void es_kernel_note_process(EsKernel *kernel, guint64 process);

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

struct es_heard es_kernel_heard(const EsKernel *kernel, guint64 process);
void es_kernel_forget_process(EsKernel *kernel, guint64 process);

/* The sequence number at which the lane's data was last taken, or 0. */
guint64 es_kernel_mark(const EsKernel *kernel, const struct es_lane_key *lane);
