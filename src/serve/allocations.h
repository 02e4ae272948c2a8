/* What one service or one process has allocated since the start, by stack, and what it holds. */
#pragma once

#include "recording/recording.h"

/* It starts zeroed. */
typedef struct {
    EsTable *made, *held; /* of es_sites_schema, or NULL while empty */
    guint64 lost;         /* samples whose stack found no room */
} EsAllocations;

void es_allocations_clear(EsAllocations *allocations);

/* Each harvest says anew what is held, so this comes before its rows. */
void es_allocations_clear_held(EsAllocations *allocations);

/* These take what a row of es_sites_schema says was allocated, or says is held. */
void es_allocations_add_made(EsAllocations *allocations, const EsCell *row, guint max_rows);
void es_allocations_add_held(EsAllocations *allocations, const EsCell *row);

/* Adds what `from` has allocated. */
void es_allocations_merge(EsAllocations *into, const EsAllocations *from, guint max_rows);

/* Adds it all to a recording of `allocs`. */
void es_allocations_read(const EsAllocations *allocations, EsRecording *into);
