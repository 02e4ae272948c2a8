#include "collect/probes/names.h"

#include "base/text.h"
#include "evalsnoop/abi.h"

struct EsNames {
    GHashTable *by_id; /* of EsName */
    guint capacity;
    EsName overflow;
};

EsNames *es_names_new(guint capacity)
{
    EsNames *names = g_new(EsNames, 1);
    *names = (EsNames){g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                       capacity,
                       {0, g_intern_static_string("<unknown>"), g_intern_static_string(""), 0}};
    return names;
}

void es_names_free(EsNames *names)
{
    g_hash_table_unref(names->by_id);
    g_free(names);
}

static gboolean is_full(const EsNames *names)
{
    return g_hash_table_size(names->by_id) >= names->capacity;
}

static const EsName *keep(EsNames *names, EsName name)
{
    EsName *kept = g_memdup2(&name, sizeof name);
    g_hash_table_add(names->by_id, kept);
    return kept;
}

/* The id keeps apart rows whose names are the same as far as they go. */
static const char *with_id(const char *text, guint64 id)
{
    g_autofree char *marked = g_strdup_printf("%s <cut %016" G_GINT64_MODIFIER "x>", text, id);
    return g_intern_string(marked);
}

void es_names_add(EsNames *names, const void *data, gsize size, EsRecording *recording)
{
    const struct evalsnoop_name *sent = data;
    gsize header = offsetof(struct evalsnoop_name, text);
    if (size < header || size < header + sent->name_size + sent->file_size || is_full(names) ||
        g_hash_table_contains(names->by_id, &sent->id))
        return;
    const char *name = es_text_intern(sent->text, sent->name_size);
    keep(names,
         (EsName){sent->id, sent->cut ? with_id(name, sent->id) : name,
                  es_text_intern(sent->text + sent->name_size, sent->file_size), sent->line});
    es_recording_lose(recording, ES_LOSS_NAME_CUT, sent->cut != 0);
}

const EsName *es_names_find(EsNames *names, guint64 id, EsRecording *recording)
{
    const EsName *name = g_hash_table_lookup(names->by_id, &id);
    if (name)
        return name;
    es_recording_lose(recording, ES_LOSS_UNNAMED, 1);
    if (is_full(names))
        return &names->overflow;
    g_autofree char *stand_in = g_strdup_printf("<unknown %016" G_GINT64_MODIFIER "x>", id);
    return keep(names, (EsName){id, g_intern_string(stand_in), names->overflow.file, 0});
}
