#include "collect/bpf.h"

#include <errno.h>
#include <glib-unix.h>

#include "base/error.h"

struct EsRing {
    struct ring_buffer *buffer;
    guint source;
};

void es_bpf_quieten(void)
{
    if (!g_getenv("EVALSNOOP_DEBUG"))
        libbpf_set_print(NULL);
}

gboolean es_bpf_fail(int code, const char *what, GError **error)
{
    const char *hint = "`evalsnoop doctor` checks this host; EVALSNOOP_DEBUG=1 shows the details";
    if (code == EPERM || code == EACCES)
        hint = "run evalsnoop with sudo, or give it CAP_SYS_ADMIN; if it has that, see `evalsnoop "
               "doctor`";
    else if (code == ENOMEM || code == E2BIG)
        hint = "lower --max-entries, or free some memory";
    return es_fail(error, hint, "cannot %s: %s", what, g_strerror(code));
}

void es_bpf_take_losses(__u64 *losses, EsRecording *recording)
{
    for (EsLoss reason = 0; reason < ES_LOSS_COUNT; reason++)
        es_recording_lose(recording, reason,
                          __atomic_exchange_n(&losses[reason], 0, __ATOMIC_SEQ_CST));
}

static gboolean on_records(int fd, GIOCondition condition, gpointer ring)
{
    es_ring_drain(ring);
    return G_SOURCE_CONTINUE;
}

EsRing *es_ring_new(const struct bpf_map *map, ring_buffer_sample_fn handle, void *context,
                    GError **error)
{
    struct ring_buffer *buffer = ring_buffer__new(bpf_map__fd(map), handle, context, NULL);
    if (!buffer) {
        es_bpf_fail(errno, "map a ring buffer", error);
        return NULL;
    }
    EsRing *ring = g_new(EsRing, 1);
    ring->buffer = buffer;
    ring->source = g_unix_fd_add(ring_buffer__epoll_fd(buffer), G_IO_IN, on_records, ring);
    return ring;
}

void es_ring_drain(EsRing *ring)
{
    ring_buffer__consume(ring->buffer);
}

void es_ring_free(EsRing *ring)
{
    g_source_remove(ring->source);
    ring_buffer__free(ring->buffer);
    g_free(ring);
}
