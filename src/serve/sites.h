/* A table of allocation sites mixes two things: what was allocated in its interval, which adds up
 * over time, and what is alive at its end, which does not. These take them apart. */
#pragma once

#include "verbs/allocs/allocs.h"

EsTable *es_sites_allocated(const EsTable *sites);
EsTable *es_sites_alive(const EsTable *sites);
