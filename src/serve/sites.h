/* A table of allocation sites mixes two things: what was allocated in its interval, which adds up
 * over time, and what is alive at its end, which does not. These take them apart. */
#pragma once

#include "recording/schema.h"

/* `as` has the columns of es_sites_schema. */
EsTable *es_sites_allocated(const EsTable *sites, const EsSchema *as);
EsTable *es_sites_alive(const EsTable *sites);
