/* The collector that samples stacks. On CPython it needs no probes. */
#pragma once

#include "session/source.h"

extern const EsCollector es_profile_collector;

/* The options that it reads, besides --per-process. */
extern const EsOption es_profile_options[];
