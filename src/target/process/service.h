/* Says which service a process belongs to. See docs/usage.md for the rules. */
#pragma once

#include "recording/service_info.h"

/* The name for a process that ended before anything could be read of it. */
#define ES_UNKNOWN_SERVICE "unknown"

/* The name is never empty. All four texts are printable and at most 256 bytes long. The caller
 * clears the result. */
EsService es_service_of(guint pid);

/* A service with this name, in no pod or container. */
EsService es_service_named(const char *name);
