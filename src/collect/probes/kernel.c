#include "collect/probes/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "collect/bpf.h"
#include "collect/probes/lease.h"
#include "tally.skel.h"

enum {
    LINES_HEADROOM = 3,
    RING_BYTES = 4 << 20,
    TRACE_RING_BYTES = 16 << 20,
    MAX_RING_BYTES = 64 << 20,
    RING_BYTES_PER_ENTRY = 64,
};

struct EsKernel {
    struct tally_bpf *bpf;
    EsRing *notices;
    EsNoticeHandler handle;
    void *context;
    GHashTable *leases; /* EsImage -> EsLease */
};

static int on_notice(void *context, void *data, size_t size)
{
    EsKernel *kernel = context;
    kernel->handle(data, kernel->context);
    return 0;
}

/* A large program can send all its names in a burst, faster than we take them. */
static guint32 ring_bytes(guint64 features, guint64 entries)
{
    guint32 bytes = features & EVALSNOOP_FEATURE_TRACE ? TRACE_RING_BYTES : RING_BYTES;
    while (bytes < MIN(entries * RING_BYTES_PER_ENTRY, MAX_RING_BYTES))
        bytes *= 2;
    return bytes;
}

static gboolean load(EsKernel *kernel, const EsTracer *tracer, const struct evalsnoop_slot *request,
                     GError **error)
{
    struct tally_bpf *bpf = kernel->bpf = tally_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the BPF program that counts", error);
    guint32 entries = es_options_number(tracer->options, "max-entries");
    bpf_map__set_max_entries(bpf->maps.notices, ring_bytes(request->features, entries));
    /* Importing a large package names tens of thousands of lines at once. */
    if (request->features & EVALSNOOP_FEATURE_LINES)
        entries *= LINES_HEADROOM;
    bpf->rodata->token = request->token;
    bpf->rodata->per_process = es_options_given(tracer->options, "per-process");
    bpf->rodata->filling_at = entries / 4;
    bpf_map__set_max_entries(bpf->maps.side0, entries);
    bpf_map__set_max_entries(bpf->maps.side1, entries);
    bpf_map__set_max_entries(bpf->maps.named, entries / 4 + 1);
    if (!es_follower_share_maps(tracer->follower, bpf->obj, error))
        return FALSE;
    if (tally_bpf__load(bpf) != 0)
        return es_bpf_fail(errno, "load the BPF program that counts", error);
    kernel->notices = es_ring_new(bpf->maps.notices, on_notice, kernel, error);
    return kernel->notices != NULL;
}

EsKernel *es_kernel_new(const EsTracer *tracer, const struct evalsnoop_slot *request,
                        EsNoticeHandler handle, void *context, GError **error)
{
    EsKernel *kernel = g_new0(EsKernel, 1);
    kernel->handle = handle;
    kernel->context = context;
    kernel->leases =
        g_hash_table_new_full(NULL, NULL, es_image_unref, (GDestroyNotify)es_lease_free);
    if (!load(kernel, tracer, request, error))
        g_clear_pointer(&kernel, es_kernel_free);
    return kernel;
}

void es_kernel_free(EsKernel *kernel)
{
    g_hash_table_unref(kernel->leases);
    g_clear_pointer(&kernel->notices, es_ring_free);
    tally_bpf__destroy(kernel->bpf);
    g_free(kernel);
}

int es_kernel_attach(EsKernel *kernel, const EsImage *image, GError **error)
{
    EsLease *lease = g_hash_table_lookup(kernel->leases, image);
    if (!lease) {
        lease =
            es_lease_take(image, kernel->bpf->progs.on_message, kernel->bpf->progs.on_lease, error);
        if (!lease)
            return -1;
        g_hash_table_insert(kernel->leases, es_image_ref(image), lease);
    }
    return es_lease_number(lease);
}

static void enter_tally(const void *key, const void *tally, void *ledger)
{
    es_ledger_add(ledger, key, tally);
}

void es_kernel_take_notices(EsKernel *kernel)
{
    es_ring_drain(kernel->notices);
}

gboolean es_kernel_take_drop(EsKernel *kernel, guint64 process, guint *lane, guint64 *end)
{
    int drops = bpf_map__fd(kernel->bpf->maps.drops);
    struct es_lane_key key;
    for (const void *after = NULL; bpf_map_get_next_key(drops, after, &key) == 0; after = &key) {
        if (key.process == process && bpf_map_lookup_and_delete_elem(drops, &key, end) == 0) {
            *lane = key.lane;
            return TRUE;
        }
    }
    return FALSE;
}

void es_kernel_drain(EsKernel *kernel, EsLedger *ledger, EsRecording *recording)
{
    struct tally_bpf__bss *shared = kernel->bpf->bss;
    guint32 side = __atomic_fetch_xor(&shared->side, 1, __ATOMIC_SEQ_CST) & 1;
    while (__atomic_load_n(&shared->busy[side], __ATOMIC_SEQ_CST))
        g_usleep(50);
    if (__atomic_exchange_n(&shared->entries[side], 0, __ATOMIC_SEQ_CST))
        es_bpf_read_map(side ? kernel->bpf->maps.side1 : kernel->bpf->maps.side0, TRUE, enter_tally,
                        ledger);
    es_kernel_take_notices(kernel);
    es_bpf_take_losses(shared->losses, recording);
    g_hash_table_foreach_remove(kernel->leases, es_image_is_retired, NULL);
}

struct es_overflow es_kernel_overflow(const EsKernel *kernel)
{
    return kernel->bpf->bss->overflow;
}

enum es_standing es_kernel_standing(const EsKernel *kernel, guint64 process)
{
    guint32 standing = ES_STANDING_SILENT;
    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.standings), &process, &standing);
    return standing;
}

void es_kernel_forget_process(EsKernel *kernel, guint64 process)
{
    bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.standings), &process);
}

gboolean es_kernel_watch_lane(EsKernel *kernel, const struct es_lane_key *lane)
{
    return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.marks), lane, &(guint64){0},
                               BPF_ANY) == 0;
}

guint64 es_kernel_mark(const EsKernel *kernel, const struct es_lane_key *lane)
{
    guint64 mark = 0;
    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.marks), lane, &mark);
    return mark;
}

void es_kernel_forget_lane(EsKernel *kernel, const struct es_lane_key *lane)
{
    bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.marks), lane);
}
