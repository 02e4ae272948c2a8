/* The terminal under ncurses, and text that never runs past its edge. */
#pragma once

#include <glib.h>

typedef enum {
    ES_STYLE_PLAIN,
    ES_STYLE_STRONG,
    ES_STYLE_CURRENT,
    ES_STYLE_HEADING,
    ES_STYLE_WARNING,
} EsStyle;

/* Fails, with the remedy, unless the standard streams are a terminal that can show a screen. */
gboolean es_terminal_check(GError **error);

/* While it is open, what is written to standard error is held back. */
void es_terminal_open(void);
void es_terminal_close(void);

/* Call this after SIGWINCH. */
void es_terminal_resize(void);

/* Writes printable UTF-8 from column `x`, cut at the edge. Returns the column after it. */
int es_terminal_put(int y, int x, EsStyle style, const char *text);

/* Gives a whole line this style. */
void es_terminal_fill(int y, EsStyle style);
