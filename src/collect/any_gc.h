#pragma once

#include "session/source.h"

/* The collector of `gc`: through evalsnoop's probes where there are any, else through CPython's. */
extern const EsCollector es_any_gc_collector;
