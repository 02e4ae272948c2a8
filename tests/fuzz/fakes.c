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

void fake_notice(struct es_forwarded header, const void *data)
{
    /* BPF adds the kernel's name to a thread that has none, beyond the notice's size. */
    gsize added = header.tid && header.size == ES_NAME_HEADER_BYTES ? ES_THREAD_NAME_BYTES : 0;
    g_autofree struct es_forwarded *notice = g_malloc(sizeof header + header.size + added);
    *notice = header;
    memcpy(notice + 1, data, header.size);
    memset((char *)(notice + 1) + header.size, 'k', added);
    latest.handle(notice, latest.context);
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

void es_maps_free(EsMaps *kernel)
{
    g_hash_table_unref(kernel->sent);
}

/* fake_notice hands each one over at once, so none waits. */
void es_maps_take_forwarded(EsMaps *kernel)
{
}

/* A ledger's entry is a key and then its tally. */
static gboolean move_entry(gpointer key, gpointer same, gpointer ledger)
{
    es_pending_add(ledger, key, (const void *)((const struct es_tally_key *)key + 1));
    return TRUE;
}

void es_maps_drain(EsMaps *kernel, EsPending *ledger, EsRecording *recording)
{
    g_hash_table_foreach_remove(kernel->sent, move_entry, ledger);
}

struct es_overflow es_maps_overflow(const EsMaps *kernel)
{
    return (struct es_overflow){0};
}

void es_maps_offer(EsMaps *kernel, const struct evalsnoop_slot *request)
{
}

guint64 es_maps_mark(const EsMaps *kernel, const struct es_lane_key *lane)
{
    return fake_mark;
}

GPtrArray *es_follower_interpreters(const EsFollower *follower)
{
    return g_ptr_array_new();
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
