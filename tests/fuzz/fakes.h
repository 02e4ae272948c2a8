/* Stand-ins for the parts of the loader that need BPF, and so root. */
#pragma once

#include "sources/probes/maps.h"

/* What the BPF program would do with a message: these go to the latest es_maps_new(). */
void fake_forward(struct es_forwarded header, const void *data);
void fake_tally(const struct es_tally_key *key, const struct es_tally *tally);

/* What es_maps_mark() gives for every lane. */
extern guint64 fake_mark;
