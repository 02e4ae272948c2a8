/* Loading BPF programs, with errors that a user can act on. */
#pragma once

#include <bpf/libbpf.h>

#include "recording/recording.h"

/* Keeps libbpf's own messages back, unless EVALSNOOP_DEBUG is set. */
void es_bpf_quieten(void);

/* Sets `error` from the errno value `code` of a failed attempt to do `what`. Returns FALSE. */
gboolean es_bpf_fail(int code, const char *what, GError **error);

/* Moves a program's `losses` (bpf/loss.bpf.h) into the recording. */
void es_bpf_take_losses(__u64 *losses, EsRecording *recording);

/* Calls `handle` for each record of a ring buffer as it arrives, from the main loop. */
typedef struct EsRing EsRing;
EsRing *es_ring_new(const struct bpf_map *map, ring_buffer_sample_fn handle, void *context,
                    GError **error);
/* Handles what has arrived so far, now. */
void es_ring_drain(EsRing *ring);
void es_ring_free(EsRing *ring);
