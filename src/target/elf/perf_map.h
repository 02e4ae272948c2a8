/* Names for generated code, from the file /tmp/perf-PID.map that a JIT compiler appends to. */
#pragma once

#include <glib.h>

typedef struct EsPerfMap EsPerfMap;

/* NULL if the process has written none. */
EsPerfMap *es_perf_map_open(guint pid);
/* Takes over the descriptor. */
EsPerfMap *es_perf_map_new(int fd);
void es_perf_map_free(EsPerfMap *map);

/* The interned name of the code at an address, or NULL. */
const char *es_perf_map_find(EsPerfMap *map, guint64 address);
