#include "recording/settings.h"

#include "base/pool.h"
#include "recording/narrow.h"

// clang-format off
static const char *const harmless[] = {
    "pid", "cgroup", "service", "all", "duration", "interval", "per-process", "table", "weight",
    "lines", "threads", "opcodes", "max-entries",
    ES_SETTING_MIXED, ES_SETTING_LEFT_OUT, ES_SETTING_FOLDED, NULL,
};
// clang-format on

static gboolean has_all(const json_t *list, const json_t *wanted)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            g_hash_table_add(present, (char *)json_string_value(json_array_get(list, i)));
    for (gsize i = 0; i < json_array_size(wanted); i++) {
        const char *text = json_string_value(json_array_get(wanted, i));
        if (!text || !g_hash_table_contains(present, text))
            return FALSE;
    }
    return TRUE;
}

/* Either may be NULL. Lists of strings agree in any order. */
static gboolean agree(const json_t *one, const json_t *other)
{
    if (one == other || json_equal(one, other))
        return TRUE;
    return json_is_array(one) && json_is_array(other) && has_all(one, other) && has_all(other, one);
}

static void find_in(json_t *these, const json_t *those, GHashTable *names)
{
    const char *name;
    json_t *value;
    json_object_foreach(these, name, value)
    {
        if (!agree(value, json_object_get(those, name)))
            g_hash_table_add(names, (char *)es_constant(name));
    }
}

void es_settings_find_differences(json_t *these, json_t *those, GHashTable *names)
{
    find_in(these, those, names);
    find_in(those, these, names);
}

gboolean es_setting_is_harmless(const char *name)
{
    return g_strv_contains(harmless, name);
}
