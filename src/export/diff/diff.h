/* A comparison is a recording too, of the verb "diff", so that the formats can show it. Its
 * settings say what was compared and hold the two totals. */
#pragma once

#include "export/view.h"

/* The table of changes has a row for each opcode, type or function. If the compared table has
 * stacks, the second schema is used: before and after are then a function's own share, and the
 * cumulative columns include what it called. */
extern const EsSchema es_changes_schema, es_stack_changes_schema;
enum {
    ES_CHANGE_NAME = 1,
    ES_CHANGE_FILE,
    ES_CHANGE_STATUS, /* "gone" or "new" if it is nowhere in one recording; else "" */
    ES_CHANGE_BEFORE,
    ES_CHANGE_AFTER,
    ES_CHANGE_CUMULATIVE_BEFORE,
    ES_CHANGE_CUMULATIVE_AFTER,
    /* Add this to one of the four above for the column that counts its samples. */
    ES_CHANGE_TO_SAMPLES = 4,
};

extern const EsContents es_diff_contents;

typedef struct {
    const char *const *functions; /* optional: only the rows that match one of these globs */
    const char *const *strip;     /* optional: folders to leave out of the names of files */
    gboolean normalize;           /* scale the first recording to the total of the second */
    gboolean base;                /* opcodes have been folded into their families on both sides */
} EsDiffConfig;

/* The name under which an interned file is matched, interned. */
const char *es_diff_file(const EsDiffConfig *config, const char *file);

/* Compares two recordings of one verb, by the view's table, weight and details. */
EsRecording *es_diff(const EsRecording *before, const EsRecording *after,
                     const EsDiffConfig *config, const EsView *view);

/* A comparison with no tables. For recordings of several verbs, each part's is added to it. */
EsRecording *es_diff_of_wholes(const EsRecording *before, const EsRecording *after);

/* What was compared: the "verb", the "table" or the "weight". */
const char *es_diff_setting(const EsRecording *diff, const char *name);

/* Whether the figure that was compared is an estimate on either side. */
gboolean es_diff_is_estimate(const EsRecording *diff);

/* Keeps, in the settings, a reason why the two runs are not alike. */
void es_diff_add_warning(EsRecording *diff, const char *text);

/* Those warnings, and then a sentence for each kind of loss. */
GStrv es_diff_cautions(const EsRecording *diff);

void es_print_diff(const EsText *text);
extern const EsColumn *const es_diff_columns[];
