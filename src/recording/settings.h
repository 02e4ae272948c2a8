/* Compares the settings of two recordings, to tell whether their figures count the same things. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* In a merged recording, this setting lists those in which the merged runs differed. */
#define ES_SETTING_MIXED "mixed"

/* While a recording is being shown, this setting says which of its frames were folded. */
#define ES_SETTING_FOLDED "folded"

/* Adds the interned name of each setting in which the two differ to the set `names`. */
void es_settings_find_differences(json_t *these, json_t *those, GHashTable *names);

/* Whether the setting only chooses a target, a view or a limit, and not what a figure counts. */
gboolean es_setting_is_harmless(const char *name);
