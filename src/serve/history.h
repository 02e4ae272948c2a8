/* The last minute of what `serve` gathers, for its page. It is kept in slices of ten seconds, so
 * that the oldest can be dropped. Each service has a history of its rows and processes, and the
 * host has one of the time and the loss. */
#pragma once

#include "recording/recording.h"

enum {
    ES_HISTORY_SLICES = 6,
};

/* It starts zeroed. */
typedef struct {
    EsRecording *slices[ES_HISTORY_SLICES]; /* the newest first; NULL for one that is empty */
    guint64 newest;                         /* the number of the first, by the clock */
} EsHistory;

void es_history_clear(EsHistory *history);

/* Drops the slices that have grown too old. */
void es_history_expire(EsHistory *history);

/* Adds the time and the loss of a harvest, and of each of its parts. */
void es_history_add_header(EsHistory *history, const EsRecording *whole);

/* These add to the part for the verb with these contents. */
void es_history_add_process(EsHistory *history, const EsContents *contents,
                            const EsProcessInfo *process);
void es_history_add_rows(EsHistory *history, const EsContents *contents, const EsTable *table,
                         guint max_rows);

/* Adds all of it to a recording of several verbs. */
void es_history_read(const EsHistory *history, EsRecording *into);
