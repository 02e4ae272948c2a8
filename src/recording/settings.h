/* Which differences between the settings of two recordings make their figures unlike. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The setting that lists those in which the parts of a merge were unlike. */
#define ES_SETTING_MIXED "mixed"

/* Adds the interned name of each setting in which the two differ to the set `names`. */
void es_settings_find_differences(json_t *these, json_t *those, GHashTable *names);

/* Whether it chooses a target, a view or a limit, and so does not change what a figure counts. */
gboolean es_setting_is_harmless(const char *name);
