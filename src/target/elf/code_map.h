/* Which file holds the machine code at each address of one process. The files are kept open, so
 * addresses can still be looked up after the process has gone. */
#pragma once

#include "target/elf/binary.h"

typedef struct EsCodeMap EsCodeMap;

/* A snapshot of the executable mappings. It never changes, so another thread may search it. */
typedef GArray EsCodeRegions;

/* Whether the PID still stands for the same program in the same process. */
typedef gboolean (*EsStillThere)(void *context);

typedef struct {
    EsLocation location; /* its rules are valid until the next look-up */
    const char *image;   /* the interned path of the file; NULL for generated code */
} EsCodeAt;

EsCodeMap *es_code_map_new(guint pid, EsStillThere still_there, void *context);
void es_code_map_free(EsCodeMap *map);

/* Reads the list of mappings again if it is old, or if it has no code at `address`. Returns whether
 * there is code there now. */
gboolean es_code_map_refresh(EsCodeMap *map, guint64 address);

/* Release it with g_array_unref(), in the main thread. */
EsCodeRegions *es_code_map_regions(const EsCodeMap *map);

gboolean es_code_regions_contain(const EsCodeRegions *regions, guint64 address);

/* FALSE if there is no code at the address. This calls es_binary_locate(), which can be slow. */
gboolean es_code_regions_find(const EsCodeRegions *regions, guint64 address, EsCodeAt *found);

/* Interns the texts of what was found, and names JIT code from the process's perf map. */
void es_code_map_name(EsCodeMap *map, EsCodeAt *found);
