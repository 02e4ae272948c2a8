#include "sources/probes/maps.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#include "base/error.h"
#include "session/bpf.h"
#include "sources/probes/lease.h"
#include "sources/uprobes/usdt.h"

#include "batches.skel.h"

enum {
    SIDE_ENTRIES = 32768, /* set aside at once; what does not fit is spilled */
    SPARE_SPILLED_NAMES = 4096,
    RING_BYTES = 4 << 20,
    TRACE_RING_BYTES = 16 << 20,
};

/* The ways to hook the end of a process, best first. bpf/batches_final_read.bpf.h explains. */
typedef enum {
    EARLY_TRACEPOINTS,
    FUNCTION_ENTRY,
    LATE_TRACEPOINT,
} Rescue;

struct EsKernel {
    struct batches_bpf *bpf;
    EsRing *notices;
    EsNoticeHandler handle;
    void *context;
    EsAttachments *attachments;
};

static void take_spilled_name(const void *id, const void *spilled, void *context)
{
    EsKernel *kernel = context;
    kernel->handle(spilled, kernel->context);
}

static void take_spilled_names(EsKernel *kernel)
{
    __u32 *any = (__u32 *)&kernel->bpf->bss->has_spilled_names;
    if (__atomic_load_n(any, __ATOMIC_ACQUIRE) && __atomic_exchange_n(any, 0, __ATOMIC_SEQ_CST))
        es_bpf_read_map(kernel->bpf->maps.spilled_names, TRUE, take_spilled_name, kernel);
}

static int on_notice(void *context, void *data, size_t size)
{
    EsKernel *kernel = context;
    take_spilled_names(kernel); /* this notice may refer to one */
    kernel->handle(data, kernel->context);
    return 0;
}

/* The release that moved the exit's tracepoint also gave it a record of its own. */
static Rescue best_rescue(void)
{
    static int best = -1;
    if (best < 0) {
        struct btf *types = btf__load_vmlinux_btf();
        gboolean is_early =
            types && btf__find_by_name_kind(types, "trace_event_raw_sched_process_exit",
                                            BTF_KIND_STRUCT) > 0;
        best = is_early ? EARLY_TRACEPOINTS : FUNCTION_ENTRY;
        btf__free(types);
    }
    return best;
}

static void choose_programs(struct batches_bpf *bpf, Rescue rescue)
{
    bpf_program__set_autoload(bpf->progs.on_exiting, rescue != FUNCTION_ENTRY);
    bpf_program__set_autoload(bpf->progs.on_exiting_too, rescue == EARLY_TRACEPOINTS);
    bpf_program__set_autoload(bpf->progs.on_execing, rescue == EARLY_TRACEPOINTS);
    bpf_program__set_autoload(bpf->progs.on_release, rescue == FUNCTION_ENTRY);
    bpf_program__set_autoload(bpf->progs.on_release_too, rescue == FUNCTION_ENTRY);
    bpf_program__set_autoattach(bpf->progs.find_inode, false);
}

static gboolean load(EsKernel *kernel, const EsKernelSetup *setup, Rescue rescue, GError **error)
{
    batches_bpf__destroy(kernel->bpf);
    struct batches_bpf *bpf = kernel->bpf = batches_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the BPF program that counts", error);
    guint32 entries = setup->max_entries;
    bpf->rodata->token = setup->request->token;
    bpf->rodata->features = setup->request->features;
    bpf->rodata->per_process = setup->per_process;
    bpf->rodata->side_room = MIN(entries, SIDE_ENTRIES);
    bpf_map__set_max_entries(bpf->maps.side0, bpf->rodata->side_room);
    bpf_map__set_max_entries(bpf->maps.side1, bpf->rodata->side_room);
    bpf_map__set_max_entries(bpf->maps.spilled_pages, bpf->rodata->page_room = entries);
    bpf_map__set_max_entries(bpf->maps.spilled_names, MAX(entries, SPARE_SPILLED_NAMES));
    bpf_map__set_max_entries(bpf->maps.forwarded, setup->request->features & EVALSNOOP_FEATURE_TRACE
                                                      ? TRACE_RING_BYTES
                                                      : RING_BYTES);
    choose_programs(bpf, rescue);
    if (!es_follower_share_maps(setup->follower, bpf->obj, error))
        return FALSE;
    if (batches_bpf__load(bpf) != 0)
        return es_bpf_fail(errno, "load the BPF program that counts", error);
    return batches_bpf__attach(bpf) == 0 || es_bpf_fail(errno, "hook the end of processes", error);
}

/* The message first: an interpreter takes a lease's semaphore to mean that it will be heard. */
static gboolean attach(EsAttachment *attachment, int fd, void *context, GError **error)
{
    const struct batches_bpf *bpf = context;
    const EsImage *image = attachment->images->pdata[0];
    const EsLease *lease = attachment->own = es_lease_take(&attachment->inode);
    if (!lease)
        return es_fail(error, "stop one of them, or trace several processes with one tracer",
                       "%d tracers are attached to %s already", EVALSNOOP_LEASES, image->path);
    guint64 cookie =
        (union es_lease_cookie){.lease = lease->number, .attachment = attachment->number}.cookie;
    g_autofree char *probe = g_strdup_printf("lease%d", lease->number);
    g_autofree char *what = g_strdup_printf("attach to the probes of %s", image->path);
    return (es_usdt_attach(bpf->progs.on_message, fd, "evalsnoop", "message", &cookie,
                           attachment->links) &&
            es_usdt_attach(bpf->progs.on_lease, fd, "evalsnoop", probe, &cookie,
                           attachment->links)) ||
           es_bpf_fail(errno, what, error);
}

EsKernel *es_kernel_new(const EsKernelSetup *setup, EsNoticeHandler handle, void *context,
                        GError **error)
{
    EsKernel *kernel = g_new0(EsKernel, 1);
    kernel->handle = handle;
    kernel->context = context;
    Rescue rescue = best_rescue();
    gboolean loaded = rescue == FUNCTION_ENTRY && load(kernel, setup, rescue, NULL);
    if ((!loaded &&
         !load(kernel, setup, rescue == FUNCTION_ENTRY ? LATE_TRACEPOINT : rescue, error)) ||
        !(kernel->notices = es_ring_new(kernel->bpf->maps.forwarded, on_notice, kernel, error))) {
        es_kernel_free(kernel);
        return NULL;
    }
    struct batches_bpf *bpf = kernel->bpf;
    kernel->attachments = es_attachments_new(
        setup->follower, (EsInodeFinder){bpf->progs.find_inode, &bpf->bss->inode_query},
        (EsAttacher){attach, es_lease_free, bpf});
    return kernel;
}

void es_kernel_free(EsKernel *kernel)
{
    g_clear_pointer(&kernel->attachments, es_attachments_free);
    g_clear_pointer(&kernel->notices, es_ring_free);
    batches_bpf__destroy(kernel->bpf);
    g_free(kernel);
}

EsAttachments *es_kernel_attachments(const EsKernel *kernel)
{
    return kernel->attachments;
}

void es_kernel_offer(EsKernel *kernel, const struct evalsnoop_slot *request)
{
    struct evalsnoop_slot *offered = &kernel->bpf->bss->request;
    *offered = request ? *request : (struct evalsnoop_slot){0};
    offered->checksum = evalsnoop_slot_checksum(offered);
}

void es_kernel_note_process(EsKernel *kernel, guint64 process)
{
    bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.known), &process, &(guint8){1}, BPF_ANY);
}

static void enter_tally(const void *key, const void *tally, void *ledger)
{
    es_ledger_add(ledger, key, tally);
}

void es_kernel_take_notices(EsKernel *kernel)
{
    es_ring_drain(kernel->notices);
    take_spilled_names(kernel);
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

static void take_pages(EsKernel *kernel, guint32 side, EsLedger *ledger)
{
    int map = bpf_map__fd(kernel->bpf->maps.spilled_pages);
    guint64 left = __atomic_exchange_n(&kernel->bpf->bss->pages[side], 0, __ATOMIC_SEQ_CST);
    struct es_spilled_page page;
    for (; left; left--) {
        if (bpf_map_lookup_and_delete_elem(map, &(guint64){2 * left + side}, &page) != 0)
            continue;
        for (guint64 i = 0; i < MIN(page.count, ES_SPILLED_RECORDS); i++)
            es_ledger_add_record(ledger, page.process, &page.records[i], 1);
    }
}

void es_kernel_drain(EsKernel *kernel, EsLedger *ledger, EsRecording *recording)
{
    struct batches_bpf__bss *shared = kernel->bpf->bss;
    guint32 side = __atomic_fetch_xor(&shared->side, 1, __ATOMIC_SEQ_CST) & 1;
    while (__atomic_load_n(&shared->busy[side], __ATOMIC_SEQ_CST))
        g_usleep(50);
    if (__atomic_exchange_n(&shared->entries[side], 0, __ATOMIC_SEQ_CST))
        es_bpf_read_map(side ? kernel->bpf->maps.side1 : kernel->bpf->maps.side0, TRUE, enter_tally,
                        ledger);
    take_pages(kernel, side, ledger);
    es_kernel_take_notices(kernel);
    es_bpf_take_losses(shared->losses, recording);
    es_attachments_prune(kernel->attachments);
}

struct es_overflow es_kernel_overflow(const EsKernel *kernel)
{
    return kernel->bpf->bss->overflow;
}

struct es_heard es_kernel_heard(const EsKernel *kernel, guint64 process)
{
    struct es_heard heard = {ES_STANDING_SILENT};
    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.heard), &process, &heard);
    return heard;
}

void es_kernel_forget_process(EsKernel *kernel, guint64 process)
{
    struct es_heard heard = {ES_STANDING_SILENT};
    bpf_map_lookup_and_delete_elem(bpf_map__fd(kernel->bpf->maps.heard), &process, &heard);
    bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.known), &process);
    for (guint lane = 0; lane < heard.lanes; lane++)
        bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.marks),
                            &(struct es_lane_key){process, lane});
}

guint64 es_kernel_mark(const EsKernel *kernel, const struct es_lane_key *lane)
{
    struct es_lane_mark mark = {0};
    bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.marks), lane, &mark);
    return mark.sequence;
}
