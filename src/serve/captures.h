/* The captures that `serve` keeps running: the sampler, the probes that count all the time, those
 * that count under a duty cycle, and those of --heap. */
#pragma once

#include "serve/config.h"

typedef struct EsCaptures EsCaptures;

/* Gets what one capture has gathered, with a part for each verb and each process's rows apart. */
typedef void (*EsHarvester)(const EsRecording *whole, gboolean is_estimated, void *context);

EsCaptures *es_captures_start(const EsServeConfig *config, EsSession *session, EsHarvester handle,
                              void *context, GError **error);
void es_captures_stop(EsCaptures *captures);

/* Hands over all that has been gathered since the previous call. */
void es_captures_harvest(EsCaptures *captures);

/* The same for the capture that has this verb, cheaply enough for each request of a profile. It
 * lists no running process. An estimate, or what need not be current, is as of the latest
 * collection. */
void es_captures_harvest_verb(EsCaptures *captures, const EsVerb *verb, gboolean is_current);

/* Writes the metrics of what each has lost, and of the share of the time for which it is armed. */
void es_captures_write(const EsCaptures *captures, GString *out);
