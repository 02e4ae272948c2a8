/* What `top` knows and shows. Only the visible tab has a capture running. */
#pragma once

#include "top/tabs.h"
#include "verbs/table.h"

typedef enum {
    ES_TOP_LIST,
    ES_TOP_FILTERING, /* keys go to the filter */
    ES_TOP_HISTOGRAM,
    ES_TOP_HELP,
} EsTopMode;

typedef struct {
    const EsTuning *tuning;
    gboolean injects;
    EsSession *session;

    const EsTab *tab;
    EsCapture *capture; /* NULL once the target has ended, or after a failure */
    GError *failure;    /* why the tab could not be started */
    EsRecording *total; /* since the tab was opened; NULL before the first interval */
    GPtrArray *lines;   /* EsLine */
    GPtrArray *shown;   /* those that pass the filter, in order */

    EsTopMode mode;
    guint sort; /* the index of the figure that orders the lines */
    GString *filter;
    guint cursor; /* an index in `shown` */
    char *chosen; /* the label that the cursor follows as lines move, or NULL */
    gboolean is_paused, has_ended, has_quit;
    char *message; /* shown until the next key */
} EsTop;

/* Stops the capture of the tab that was open, and starts this one afresh. */
void es_top_open(EsTop *top, const EsTab *tab);
void es_top_close(EsTop *top);

/* Takes in the latest interval. After `last`, the tab keeps what it has. */
void es_top_update(EsTop *top, gboolean last);

/* Applies the filter and the order. */
void es_top_arrange(EsTop *top);

void es_top_move(EsTop *top, int lines);

/* The line under the cursor, or NULL. */
const EsLine *es_top_line(const EsTop *top);

/* Writes the tab's recording to a new file in the working folder, and sets the message. */
void es_top_save(EsTop *top);
