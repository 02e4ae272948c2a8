/* Which differences between the settings of two recordings make their figures unlike. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The setting that lists those in which the parts of a merge were unlike. */
#define ES_SETTING_MIXED "mixed"

/* Adds the interned name of each such setting to the set `names`. */
void es_settings_find_conflicts(json_t *these, json_t *those, GHashTable *names);

/* Whether two values of a setting, of which either may be NULL, mean the same. */
gboolean es_settings_agree(const json_t *one, const json_t *other);
