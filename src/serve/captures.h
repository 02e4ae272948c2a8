/* The collectors that `serve` keeps running: the sampler, the probes that count all the time,
 * those that count under --duty, and those of --heap. */
#pragma once

#include "session/session.h"

typedef struct EsFeeds EsFeeds;

typedef struct {
    const char *source; /* "sampler", "exact", "duty" or "heap" */
    gboolean is_estimated;
    const EsRecording *recording;
} EsHarvest;

typedef void (*EsHarvester)(const EsHarvest *harvest, void *context);

/* Checks the options, and starts nothing yet. */
EsFeeds *es_feeds_new(const EsOptions *options, EsHarvester handle, void *context, GError **error);
void es_feeds_free(EsFeeds *feeds);

gboolean es_feeds_start(EsFeeds *feeds, EsSession *session, GError **error);

/* Hands over all that has been gathered since the previous call. */
void es_feeds_harvest(EsFeeds *feeds);

/* Writes a gauge of the share of the time for which each verb's probes are armed. */
void es_feeds_write_duty(const EsFeeds *feeds, GString *out);
