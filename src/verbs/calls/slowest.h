/* The part of `calls` that --slowest adds. */
#pragma once

#include "verbs/calls/calls.h"

extern const EsProbeConsumer es_slowest_consumer;

/* Keeps as many calls of each function as the setting "slowest" says; without it, all. */
void es_slowest_trim(EsRecording *recording);

/* Returns each row of `slowest` -> a GPtrArray of its rows of `slowest_awaits`, longest first. */
GHashTable *es_slowest_awaits(const EsRecording *recording);

void es_print_slowest(const EsText *text);

/* The columns that es_print_slowest() works out; NULL-terminated. */
extern const EsColumn *const es_slowest_columns[];
