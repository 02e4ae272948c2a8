/* The machine code in one process. It still answers after the process has gone. */
#pragma once

#include "target/binary.h"

typedef struct EsCodeMap EsCodeMap;

/* Whether the PID still stands for the same program in the same process. */
typedef gboolean (*EsStillThere)(void *context);

typedef struct {
    EsPlace place;     /* its rules are valid until the next look-up */
    const char *image; /* the interned path of the file; NULL for generated code */
} EsCodeAt;

EsCodeMap *es_code_map_new(guint pid, EsStillThere still_there, void *context);
void es_code_map_free(EsCodeMap *map);

/* Reads the list of mappings again, unless that was done within `max_age_ns`. */
void es_code_map_refresh(EsCodeMap *map, guint64 max_age_ns);

gboolean es_code_map_contains(const EsCodeMap *map, guint64 address);

/* FALSE if there is no code at the address. */
gboolean es_code_map_find(EsCodeMap *map, guint64 address, EsCodeAt *found);
