/* What it usually means if an instruction misses, or does not specialise. */
#pragma once

#include <glib.h>

/* Whether some version of CPython specialises this family on the values that it finds. */
gboolean es_family_specialises(const char *family);

/* One or two sentences, for an instruction of this family that mostly misses, or mostly runs in its
 * general form. */
const char *es_advice_for(const char *family, gboolean misses);
