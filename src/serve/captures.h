/* The captures that `serve` keeps running: the sampler, the probes that count all the time, those
 * that count under a duty cycle, and those of --heap. */
#pragma once

#include "serve/config.h"

typedef struct EsCaptures EsCaptures;

/* Gets what one capture has gathered, with a part for each verb. The capture's `name` is "sampler",
 * "exact", "duty" or "heap". */
typedef void (*EsHarvester)(const EsRecording *whole, const char *name, gboolean is_estimated,
                            void *context);

EsCaptures *es_captures_start(const EsServeConfig *config, EsSession *session, EsHarvester handle,
                              void *context, GError **error);
void es_captures_stop(EsCaptures *captures);

/* Hands over all that has been gathered since the previous call. */
void es_captures_harvest(EsCaptures *captures);

/* Writes a gauge of the share of the time for which each verb's probes are armed. */
void es_captures_write_duty(const EsCaptures *captures, GString *out);
