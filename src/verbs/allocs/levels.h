/* For --peak: how much each process held, and how much of it was resident, over time. */
#pragma once

#include "sources/probes/probes.h"

typedef struct EsLevels EsLevels;

EsLevels *es_levels_new(EsSubscription *sub);
void es_levels_free(EsLevels *levels);

/* Between these two, the resident size of a process is read at intervals. */
void es_levels_watch(EsLevels *levels, const EsProcess *process);
void es_levels_end(EsLevels *levels, guint64 process);

/* Takes a tally for which es_is_level() holds. */
void es_levels_fold(EsLevels *levels, const struct es_tally_key *key, const struct es_tally *tally);

/* Makes the recording show each process's peak so far. The last time, it adds the history too. */
void es_levels_publish(EsLevels *levels, gboolean last);
