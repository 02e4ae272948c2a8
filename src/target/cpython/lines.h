/* Decoding the tables that give each instruction its line. */
#pragma once

#include <glib.h>

#include "bpf/walk.h"

/* The line of the instruction `position` bytes into the bytecode, or 0 if it has none. The table
 * may be damaged. */
guint32 es_line_at(enum es_line_format format, const guint8 *table, gsize size, guint32 first_line,
                   gint32 position);
