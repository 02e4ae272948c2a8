/* `allocs` counts objects by type and allocator requests by size, and can sample their stacks. */
#pragma once

#include "sources/probes/probes.h"
#include "verbs/verb.h"

extern const EsVerb es_allocs_verb;

typedef struct {
    EsConfig common;
    gboolean stacks, live, peak;
    guint64 sample_every; /* bytes */
    gboolean has_sample_every;
    gboolean may_lack_stacks; /* an interpreter that cannot give them is still traced */
    gboolean forgets_ended;   /* with `live` and `per_process`: an ended process holds nothing */
} EsAllocsConfig;

extern const EsSchema es_types_schema;
enum {
    ES_TYPE_NAME = 1,
    ES_TYPE_MODULE,
    ES_TYPE_COUNT,
    ES_TYPE_BYTES,
};

extern const EsSchema es_sizes_schema;
enum {
    ES_SIZE_MAX_BYTES = 1,
    ES_SIZE_COUNT,
    ES_SIZE_BYTES,
};

/* It has the columns of es_types_schema. */
extern const EsSchema es_live_schema;

/* A site is a stack that made requests to the allocator. */
extern const EsSchema es_sites_schema;
enum {
    ES_SITE_FRAMES = 1,
    ES_SITE_LIVE_BYTES,
    ES_SITE_LIVE_COUNT,
    ES_SITE_BYTES,
    ES_SITE_COUNT,
    ES_SITE_SAMPLES,
    ES_SITE_LIVE_SAMPLES,
    ES_SITE_PEAK_BYTES,
    ES_SITE_PEAK_COUNT,
    ES_SITE_PEAK_SAMPLES,
};

extern const EsSchema es_peaks_schema;
enum {
    ES_PEAK_UNIX_TIME = 1,
    ES_PEAK_HELD,
    ES_PEAK_RESIDENT,
    ES_PEAK_TIME,
};

extern const EsSchema es_levels_schema;
enum {
    ES_LEVEL_TIME = 1,
    ES_LEVEL_HELD,
    ES_LEVEL_RESIDENT,
};

/* A table of sites mixes what was allocated in its interval, which adds up over time, with what is
 * alive at its end, which does not. This copies just the one whose columns are given. */
EsTable *es_sites_only(const EsTable *sites, guint bytes, guint count);

/* From collect.c, notes.c and text.c, for verb.c. */
const char *es_allocs_note(const EsRecording *recording);
extern const EsNeed es_allocs_needs[];
void es_print_allocs(const EsText *text);
extern const EsColumn es_command_column; /* the text shows it beside each peak */

static inline gboolean es_allocs_are_sampled(const EsAllocsConfig *config)
{
    return config->stacks || config->live || config->peak || config->has_sample_every;
}
