/* The loader's side of bpf/batches.bpf.c: loads that program, attaches it, and reads its maps. */
#pragma once

#include "session/source.h"
#include "sources/probes/pending.h"
#include "sources/uprobes/attachments.h"

typedef struct EsMaps EsMaps;

/* Called for each item that the program forwards, from the main loop or a drain. */
typedef void (*EsForwardedHandler)(const struct es_forwarded *item, void *context);

typedef struct {
    EsFollower *follower;
    const struct evalsnoop_slot *request;
    guint max_entries;
    gboolean per_process, without_pairs;
} EsMapsSetup;

EsMaps *es_maps_new(const EsMapsSetup *setup, EsForwardedHandler handle, void *context,
                    GError **error);
void es_maps_free(EsMaps *maps);

gboolean es_maps_keep_pairs(const EsMaps *maps);
EsAttachments *es_maps_attachments(const EsMaps *maps);

/* Sets the request that a followed interpreter arms itself with as it starts; NULL for none. */
void es_maps_offer(EsMaps *maps, const struct evalsnoop_slot *request);

/* Such an interpreter waits until the loader has found it. This lets it go on. */
void es_maps_note_process(EsMaps *maps, guint64 process);

/* Moves all that was flushed so far to `pending`, and its loss to the recording. The names that it
 * refers to have been handled when this returns. */
void es_maps_drain(EsMaps *maps, EsPending *pending, EsRecording *recording);

/* Handles the items that have been forwarded so far. */
void es_maps_take_forwarded(EsMaps *maps);

/* Finds and forgets a lane of the process that had events dropped. `end` is the number after that
 * of the last one. */
gboolean es_maps_take_drop(EsMaps *maps, guint64 process, guint *lane, guint64 *end);

/* All that has found no room in the maps so far. */
struct es_overflow es_maps_overflow(const EsMaps *maps);

struct es_heard es_maps_heard(const EsMaps *maps, guint64 process);
void es_maps_forget_process(EsMaps *maps, guint64 process);

/* The sequence number at which the lane's data was last taken, or 0. */
guint64 es_maps_mark(const EsMaps *maps, const struct es_lane_key *lane);
