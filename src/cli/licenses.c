#include "cli/licenses.h"

#include <stdio.h>

#include "agent/embed.h"

/* mk/static.mk names another file. */
#ifndef ES_NOTICES
#define ES_NOTICES "LICENSE"
#endif

ES_EMBED(es_embedded_notices, ES_NOTICES);

void es_print_licenses(void)
{
    fwrite(es_embedded_notices, 1, ES_EMBEDDED_SIZE(es_embedded_notices), stdout);
}
