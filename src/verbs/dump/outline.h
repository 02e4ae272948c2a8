/* A dump as people read it, for both the text and the page: threads, tasks and greenlets that do
 * the same are grouped, and tasks are put into a tree. Its texts may not be safe for a terminal. */
#pragma once

#include "recording/recording.h"

/* Those that have one state and one stack. */
typedef struct {
    guint depth; /* in the tree of tasks */
    char *heading;
    GPtrArray *notes; /* whole lines */
    const EsStack *stack;
} EsBlock;

/* The threads, the tasks or the greenlets of one process. */
typedef struct {
    const EsProcessInfo *process;
    const EsSchema *schema;
    guint count;
    GPtrArray *warnings; /* whole sentences */
    GPtrArray *blocks;   /* each is followed by those below it */
} EsSection;

typedef struct {
    GPtrArray *sections;
    GHashTable *source; /* the rows of that table */
} EsOutline;

/* `recording` must outlive it. */
EsOutline *es_outline_new(const EsRecording *recording);
void es_outline_free(EsOutline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsOutline, es_outline_free)

/* The text of the frame's line, with a warning if it may not be what runs; or "". Free it. */
char *es_outline_source(const EsOutline *outline, const EsSection *section, const EsFrame *frame);
