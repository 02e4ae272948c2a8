#include "session/bpf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glib-unix.h>

#include "base/error.h"

enum {
    ENTRIES_PER_READ = 1024,
};

struct EsRing {
    struct ring_buffer *buffer;
    guint watch;
    ring_buffer_sample_fn handle;
    void *context;
    gsize capacity, handled; /* bytes; the latter in this drain */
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
        hint = ES_SUDO_HINT ", or give it CAP_SYS_ADMIN; if it has that, see `evalsnoop doctor`";
    else if (code == ENOMEM || code == E2BIG)
        hint = "lower --max-entries, or free some memory";
    else if (code == ENOEXEC)
        hint = "its list of probes is damaged; build or install that interpreter again";
    return es_fail(error, hint, "cannot %s: %s", what, g_strerror(code));
}

void es_bpf_take_losses(__u64 *losses, EsRecording *recording)
{
    for (EsLoss reason = 0; reason < ES_LOSS_COUNT; reason++)
        es_recording_lose(recording, reason,
                          __atomic_exchange_n(&losses[reason], 0, __ATOMIC_SEQ_CST));
}

void es_bpf_read_map(const struct bpf_map *map, gboolean take, EsEntryHandler handle, void *context)
{
    gsize key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
    g_autofree char *keys = g_malloc_n(ENTRIES_PER_READ, key_size);
    g_autofree char *values = g_malloc_n(ENTRIES_PER_READ, value_size);
    __u32 bucket;
    int result = 0;
    for (__u32 *from = NULL; result == 0; from = &bucket) {
        __u32 count = ENTRIES_PER_READ;
        result = (take ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
            bpf_map__fd(map), from, &bucket, keys, values, &count, NULL);
        /* ENOENT comes with the last entries. */
        for (gsize i = 0; (result == 0 || result == -ENOENT) && i < count; i++)
            handle(keys + i * key_size, values + i * value_size, context);
    }
}

int es_bpf_iterator(const struct bpf_program *program, union bpf_iter_link_info *which)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = which, .iter_info_len = sizeof *which);
    return bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, &options);
}

static gboolean on_records(int fd, GIOCondition condition, gpointer ring)
{
    es_ring_drain(ring);
    return G_SOURCE_CONTINUE;
}

/* A fast target could keep a drain going for ever. So it stops after the ring's capacity, which
 * covers all that was there when it began. */
static int on_record(void *context, void *data, size_t size)
{
    EsRing *ring = context;
    ring->handle(ring->context, data, size);
    ring->handled += size;
    return ring->handled < ring->capacity ? 0 : -EAGAIN;
}

EsRing *es_ring_new(const struct bpf_map *map, ring_buffer_sample_fn handle, void *context,
                    GError **error)
{
    g_autofree EsRing *ring = g_new(EsRing, 1);
    *ring = (EsRing){.handle = handle, .context = context, .capacity = bpf_map__max_entries(map)};
    ring->buffer = ring_buffer__new(bpf_map__fd(map), on_record, ring, NULL);
    if (!ring->buffer) {
        es_bpf_fail(errno, "map a ring buffer", error);
        return NULL;
    }
    ring->watch = g_unix_fd_add(ring_buffer__epoll_fd(ring->buffer), G_IO_IN, on_records, ring);
    return g_steal_pointer(&ring);
}

void es_ring_drain(EsRing *ring)
{
    ring->handled = 0;
    ring_buffer__consume(ring->buffer);
}

void es_ring_free(EsRing *ring)
{
    g_source_remove(ring->watch);
    ring_buffer__free(ring->buffer);
    g_free(ring);
}
