#include "fakes.h"

#include <string.h>

#include "sources/probes/ticks.h"
#include "target/host.h"

struct EsMaps {
    EsForwardedHandler handle;
    void *context;
    EsPending *sent;
};

static EsMaps latest;
guint64 fake_mark;

void fake_forward(struct es_forwarded header, const void *data)
{
    /* BPF adds the kernel's name to a thread that has none, beyond the item's size. */
    gsize added = header.tid && header.size == ES_NAME_HEADER_BYTES ? ES_THREAD_NAME_BYTES : 0;
    g_autofree struct es_forwarded *item = g_malloc(sizeof header + header.size + added);
    *item = header;
    memcpy(item + 1, data, header.size);
    memset((char *)(item + 1) + header.size, 'k', added);
    latest.handle(item, latest.context);
}

void fake_tally(const struct es_tally_key *key, const struct es_tally *tally)
{
    es_pending_add(latest.sent, key, tally);
}

EsMaps *es_maps_new(const EsMapsSetup *setup, EsForwardedHandler handle, void *context,
                    GError **error)
{
    latest = (EsMaps){handle, context, es_pending_new()};
    return &latest;
}

void es_maps_free(EsMaps *maps)
{
    g_hash_table_unref(maps->sent);
}

/* fake_forward hands each one over at once, so none waits. */
void es_maps_take_forwarded(EsMaps *maps)
{
}

/* A pending entry is a key and then its tally. */
static gboolean move_entry(gpointer key, gpointer same, gpointer pending)
{
    es_pending_add(pending, key, (const void *)((const struct es_tally_key *)key + 1));
    return TRUE;
}

void es_maps_drain(EsMaps *maps, EsPending *pending, EsRecording *recording)
{
    g_hash_table_foreach_remove(maps->sent, move_entry, pending);
}

struct es_overflow es_maps_overflow(const EsMaps *maps)
{
    return (struct es_overflow){0};
}

void es_maps_offer(EsMaps *maps, const struct evalsnoop_slot *request)
{
}

guint64 es_maps_mark(const EsMaps *maps, const struct es_lane_key *lane)
{
    return fake_mark;
}

GPtrArray *es_follower_interpreters(const EsFollower *follower)
{
    return g_ptr_array_new();
}

guint64 es_follower_next_id(const EsFollower *follower)
{
    return 1;
}

GHashTable *es_follower_processes(const EsFollower *follower)
{
    static GHashTable *none;
    return none = none ? none : g_hash_table_new(NULL, NULL);
}

gboolean es_follower_hides_arguments(const EsFollower *follower)
{
    return FALSE;
}

gboolean es_host_check_uprobes(GError **error)
{
    return TRUE;
}

/* The real one waits. */
guint64 es_ticks_scale(EsTickSample since)
{
    return 0;
}

/* The input chooses the mark, and so both answers are tried. */
gboolean es_maps_keep_pairs(const EsMaps *maps)
{
    return fake_mark % 2 == 0;
}
