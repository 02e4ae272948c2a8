/* The screen of one function: where in it the time goes, and who calls it. */
#pragma once

#include "top/feed.h"

typedef struct {
    const EsFrame *frame; /* that of the whole function */
    EsFeed *sampler;      /* its own, if the tab has no samples; else NULL */
    GPtrArray *source;    /* the lines of its file, or NULL while they could not be read */
    gboolean is_scrolled; /* past its tables, to give the histogram the whole screen */
} EsFunctionView;

EsFunctionView *es_function_view_new(const EsFrame *frame);
void es_function_view_free(EsFunctionView *view);

/* Its tables as printable text, each cut to `rows` rows. `feed` is the tab's. */
char *es_function_view_text(EsFunctionView *view, const EsFeed *feed, guint rows, guint width);
