/* What `top` knows and shows. Only the visible tab has a capture running. */
#pragma once

#include "top/function.h"
#include "top/tabs.h"

#define ES_TOP_ENDED_MESSAGE "The target has ended, so there is only this tab. w saves it."

typedef enum {
    ES_TOP_LIST,
    ES_TOP_FILTERING, /* keys go to the filter */
    ES_TOP_DETAILS,   /* of the line under the cursor */
    ES_TOP_HELP,
} EsTopMode;

typedef struct {
    const EsTuning *tuning;
    gboolean injects;
    EsSession *session;

    const EsTab *tab;
    EsFocus focus;
    EsFeed *feed;     /* NULL after a failure */
    GError *failure;  /* why the tab could not be started */
    GPtrArray *lines; /* EsLine */
    GPtrArray *shown; /* those that pass the filter, in order */

    EsTopMode mode;
    EsFunctionView *function; /* while the details are those of a function */
    guint sort;               /* the index of the figure that orders the lines */
    GString *filter;
    guint cursor;                   /* an index in `shown` */
    char *chosen;                   /* the label that the cursor follows as lines move, or NULL */
    const EsFrame *chosen_function; /* that of the same line */
    gboolean is_paused, has_ended, has_quit;
    char *message; /* shown until the next key */
} EsTop;

/* Stops the capture of the tab that was open, and starts this one afresh. */
void es_top_open(EsTop *top, const EsTab *tab);
void es_top_close(EsTop *top);

/* What the tab has gathered since it was opened; NULL before the first interval. */
const EsRecording *es_top_total(const EsTop *top);

/* What Enter and Esc do: go into the line under the cursor, and come back by one step. */
void es_top_enter(EsTop *top);
void es_top_leave(EsTop *top);

/* Leaves the details, if they are shown. */
void es_top_set_mode(EsTop *top, EsTopMode mode);

/* Takes in the latest interval. After `last`, the tab keeps what it has. */
void es_top_update(EsTop *top, gboolean last);

/* Applies the filter and the order. */
void es_top_arrange(EsTop *top);

void es_top_move(EsTop *top, int lines);

/* The line under the cursor, or NULL. */
const EsLine *es_top_line(const EsTop *top);

/* Writes the tab's recording to a new file in the working folder, and sets the message. */
void es_top_save(EsTop *top);
