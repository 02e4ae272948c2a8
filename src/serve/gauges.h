/* The series of /metrics that come from no table of a recording: which interpreters run where, and
 * evalsnoop's own figures. */
#pragma once

#include "serve/services.h"

/* `services` holds EsServed. */
void es_gauges_write_services(const GPtrArray *services, GString *out);

void es_gauges_write_own(GString *out);
