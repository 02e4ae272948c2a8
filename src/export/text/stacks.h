/* Prints a table of stacks with a row for each innermost line, and that line's chief callers. */
#pragma once

#include "export/text/listing.h"

/* Rows are in the order of the first field, and those with nothing in it are left out. The line and
 * its callers follow the fields. The chief thread comes before them, if the table has threads. */
void es_print_by_line(const EsText *text, const EsTable *table, const char *title,
                      const EsField *fields);
