/* --callers and --tree, for any recording that has stacks or edges. */
#pragma once

#include "export/text/listing.h"

void es_print_callers(const EsText *text);
void es_print_tree(const EsText *text);
