/* What the users of BPF programs share: errors that a user can act on, and reading maps. */
#pragma once

#include <bpf/libbpf.h>

#include "recording/recording.h"

/* Keeps libbpf's own messages back, unless EVALSNOOP_DEBUG is set. */
void es_bpf_quieten(void);

/* Sets `error` from the errno value `code` of a failed attempt to do `what`. Returns FALSE. */
gboolean es_bpf_fail(int code, const char *what, GError **error);

/* Moves a program's `losses` (bpf/loss.bpf.h) into the recording. */
void es_bpf_take_losses(__u64 *losses, EsRecording *recording);

/* Calls `handle` for each entry of a hash map, and with `take` deletes it. */
typedef void (*EsEntryHandler)(const void *key, const void *value, void *context);
void es_bpf_read_map(const struct bpf_map *map, gboolean take, EsEntryHandler handle,
                     void *context);

/* A link for bpf_iter_create(), which runs `program` on the objects that `which` names. Returns a
 * negative number, with errno set, if it fails. */
int es_bpf_iterator(const struct bpf_program *program, union bpf_iter_link_info *which);

/* Calls `handle` for each record of a ring buffer as it arrives, from the main loop. */
typedef struct EsRing EsRing;
EsRing *es_ring_new(const struct bpf_map *map, ring_buffer_sample_fn handle, void *context,
                    GError **error);
/* Handles what has arrived so far, now. */
void es_ring_drain(EsRing *ring);
void es_ring_free(EsRing *ring);
