#include "sources/probes/maps.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "session/bpf.h"
#include "sources/uprobes/usdt.h"
#include "target/arch.h"

#include "batches.skel.h"

enum {
    SIDE_ENTRIES = 32768, /* set aside at once; what does not fit is spilled */
    SPARE_SPILLED_NAMES = 4096,
    RING_BYTES = 4 << 20,
    TRACE_RING_BYTES = 16 << 20,
};

/* Each tracer of a probed file takes a lease: one of a few numbered probes, whose semaphore tells
 * an interpreter that this tracer is alive. Tracers agree on leases through advisory locks, which
 * end with their owner. The interpreter's own file will not do for those, since each overlay mount
 * has locks of its own. But only processes of the first user namespace may trace, and the file that
 * stands for that is the same for all of them, in whichever container they run. Each probed file
 * has a range of its bytes. */
#define LOCKED_FILE "/proc/self/ns/user"

/* The ways to hook the end of a process, best first. bpf/batches_final_read.bpf.h explains. */
typedef enum {
    EARLY_TRACEPOINTS,
    FUNCTION_ENTRY,
    KPROBE,
    LATE_TRACEPOINT,
} FinalRead;

struct EsMaps {
    struct batches_bpf *bpf;
    EsRing *forwarded;
    EsForwardedHandler handle;
    void *context;
    EsAttachments *attachments;
};

static void take_spilled_name(const void *id, const void *spilled, void *context)
{
    EsMaps *maps = context;
    maps->handle(spilled, maps->context);
}

static void take_spilled_names(EsMaps *maps)
{
    __u64 *any = &maps->bpf->bss->new_spilled_names;
    if (__atomic_load_n(any, __ATOMIC_ACQUIRE) && __atomic_exchange_n(any, 0, __ATOMIC_SEQ_CST))
        es_bpf_read_map(maps->bpf->maps.spilled_names, TRUE, take_spilled_name, maps);
}

static int on_forwarded(void *context, void *data, size_t size)
{
    EsMaps *maps = context;
    take_spilled_names(maps); /* this item may refer to one */
    maps->handle(data, maps->context);
    return 0;
}

/* Without this function a kernel verifies fentry programs, which takes long, and only then fails to
 * attach them. */
static gboolean may_have_fentry(const struct btf *types)
{
    return ES_ARCH_ALWAYS_FENTRY ||
           (types && btf__find_by_name_kind(types, "register_ftrace_direct", BTF_KIND_FUNC) > 0);
}

/* The release of Linux that made the tracepoint for exit come earlier also gave it a struct of its
 * own, so that struct tells which kind this kernel has. */
static FinalRead best_final_read(void)
{
    static int best = -1;
    if (best < 0) {
        struct btf *types = btf__load_vmlinux_btf();
        gboolean is_early =
            types && btf__find_by_name_kind(types, "trace_event_raw_sched_process_exit",
                                            BTF_KIND_STRUCT) > 0;
        best = is_early ? EARLY_TRACEPOINTS : may_have_fentry(types) ? FUNCTION_ENTRY : KPROBE;
        btf__free(types);
    }
    return best;
}

static void choose_programs(struct batches_bpf *bpf, FinalRead final_read)
{
    bpf_program__set_autoload(bpf->progs.on_exiting,
                              final_read == EARLY_TRACEPOINTS || final_read == LATE_TRACEPOINT);
    bpf_program__set_autoload(bpf->progs.on_exiting_too, final_read == EARLY_TRACEPOINTS);
    bpf_program__set_autoload(bpf->progs.on_execing, final_read == EARLY_TRACEPOINTS);
    bpf_program__set_autoload(bpf->progs.on_release, final_read == FUNCTION_ENTRY);
    bpf_program__set_autoload(bpf->progs.on_release_too, final_read == FUNCTION_ENTRY);
    bpf_program__set_autoload(bpf->progs.on_release_by_kprobe, final_read == KPROBE);
    bpf_program__set_autoattach(bpf->progs.find_inode, false);
}

static gboolean load(EsMaps *maps, const EsMapsSetup *setup, FinalRead final_read, GError **error)
{
    batches_bpf__destroy(maps->bpf);
    struct batches_bpf *bpf = maps->bpf = batches_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the BPF program that counts", error);
    guint32 entries = setup->max_entries;
    bpf->rodata->token = setup->request->token;
    bpf->rodata->features = setup->request->features;
    bpf->rodata->page_bytes = sysconf(_SC_PAGESIZE);
    bpf->rodata->per_process = setup->per_process;
    bpf->rodata->without_pairs = setup->without_pairs;
    bpf->rodata->side_room = MIN(entries, SIDE_ENTRIES);
    bpf_map__set_max_entries(bpf->maps.side0, bpf->rodata->side_room);
    bpf_map__set_max_entries(bpf->maps.side1, bpf->rodata->side_room);
    bpf_map__set_max_entries(bpf->maps.spilled_pages, bpf->rodata->page_room = entries);
    bpf_map__set_max_entries(bpf->maps.spilled_names, MAX(entries, SPARE_SPILLED_NAMES));
    bpf_map__set_max_entries(bpf->maps.forwarded,
                             setup->request->features & EVALSNOOP_EVENT_FEATURES ? TRACE_RING_BYTES
                                                                                 : RING_BYTES);
    choose_programs(bpf, final_read);
    if (!es_follower_share_maps(setup->follower, bpf->obj, error))
        return FALSE;
    if (batches_bpf__load(bpf) != 0)
        return es_bpf_fail(errno, "load the BPF program that counts", error);
    return batches_bpf__attach(bpf) == 0 || es_bpf_fail(errno, "hook the end of processes", error);
}

/* Only trying tells whether a kernel lets its functions be hooked, and in which way. */
static gboolean load_best(EsMaps *maps, const EsMapsSetup *setup, GError **error)
{
    if (best_final_read() == EARLY_TRACEPOINTS)
        return load(maps, setup, EARLY_TRACEPOINTS, error);
    return (best_final_read() == FUNCTION_ENTRY && load(maps, setup, FUNCTION_ENTRY, NULL)) ||
           load(maps, setup, KPROBE, NULL) || load(maps, setup, LATE_TRACEPOINT, error);
}

/* A write lock needs a file that is open for writing. So this takes a read lock, and then asks
 * whether anyone else has one. A kernel without that file leaves the choice to chance. */
static gboolean try_byte(int file, off_t byte)
{
    struct flock ours = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    struct flock other = ours;
    other.l_type = F_WRLCK;
    if (fcntl(file, F_OFD_SETLK, &ours) != 0 || fcntl(file, F_OFD_GETLK, &other) != 0 ||
        other.l_type == F_UNLCK || other.l_len != 1)
        return TRUE;
    ours.l_type = F_UNLCK;
    fcntl(file, F_OFD_SETLK, &ours);
    return FALSE;
}

/* Fails if all leases are taken. The search starts at random, because an idle process may still
 * have the slot of a killed tracer, and would take a new holder of that tracer's lease to be the
 * old one. */
static gboolean take_lease(EsAttachment *attachment)
{
    struct es_inode file = attachment->inode;
    file.address = 0; /* locks are listed for all to see */
    guint64 range = evalsnoop_hash(EVALSNOOP_HASH_START, &file, sizeof file) >> 16;
    attachment->lease_locks = open(LOCKED_FILE, O_RDONLY | O_CLOEXEC);
    int start = g_random_int_range(0, EVALSNOOP_LEASES);
    for (int i = 0; i < EVALSNOOP_LEASES; i++) {
        attachment->lease = (start + i) % EVALSNOOP_LEASES;
        if (try_byte(attachment->lease_locks,
                     (off_t)(range * EVALSNOOP_LEASES + attachment->lease)))
            return TRUE;
    }
    return FALSE;
}

/* The message probe is attached first, because an interpreter takes a raised semaphore of a lease
 * to mean that its messages will be heard. */
static gboolean attach(EsAttachment *attachment, int fd, void *context, GError **error)
{
    const struct batches_bpf *bpf = context;
    const EsImage *image = attachment->images->pdata[0];
    if (!take_lease(attachment))
        return es_fail(error, "stop one of them, or trace several processes with one tracer",
                       "%d tracers are attached to %s already", EVALSNOOP_LEASES, image->path);
    guint64 cookie =
        (union es_lease_cookie){.lease = attachment->lease, .attachment = attachment->number}
            .cookie;
    g_autofree char *probe = g_strdup_printf("lease%u", attachment->lease);
    g_autofree char *what = g_strdup_printf("attach to the probes of %s", image->path);
    return (es_usdt_attach(bpf->progs.on_message, fd, "evalsnoop", "message", &cookie,
                           attachment->links) &&
            es_usdt_attach(bpf->progs.on_lease, fd, "evalsnoop", probe, &cookie,
                           attachment->links)) ||
           es_bpf_fail(errno, what, error);
}

EsMaps *es_maps_new(const EsMapsSetup *setup, EsForwardedHandler handle, void *context,
                    GError **error)
{
    EsMaps *maps = g_new0(EsMaps, 1);
    maps->handle = handle;
    maps->context = context;
    if (!load_best(maps, setup, error) ||
        !(maps->forwarded = es_ring_new(maps->bpf->maps.forwarded, on_forwarded, maps, error))) {
        es_maps_free(maps);
        return NULL;
    }
    struct batches_bpf *bpf = maps->bpf;
    maps->attachments = es_attachments_new(
        setup->follower, (EsAttacher){bpf->progs.find_inode, &bpf->bss->inode_query, attach, bpf});
    return maps;
}

void es_maps_free(EsMaps *maps)
{
    g_clear_pointer(&maps->attachments, es_attachments_free);
    g_clear_pointer(&maps->forwarded, es_ring_free);
    batches_bpf__destroy(maps->bpf);
    g_free(maps);
}

gboolean es_maps_keep_pairs(const EsMaps *maps)
{
    return !maps->bpf->rodata->without_pairs;
}

EsAttachments *es_maps_attachments(const EsMaps *maps)
{
    return maps->attachments;
}

void es_maps_offer(EsMaps *maps, const struct evalsnoop_slot *request)
{
    struct evalsnoop_slot *offered = &maps->bpf->bss->request;
    *offered = request ? *request : (struct evalsnoop_slot){0};
    offered->checksum = evalsnoop_slot_checksum(offered);
}

void es_maps_note_process(EsMaps *maps, guint64 process)
{
    bpf_map_update_elem(bpf_map__fd(maps->bpf->maps.known), &process, &(guint8){1}, BPF_ANY);
}

static void take_tally(const void *key, const void *tally, void *pending)
{
    es_pending_add(pending, key, tally);
}

void es_maps_take_forwarded(EsMaps *maps)
{
    es_ring_drain(maps->forwarded);
    take_spilled_names(maps);
}

gboolean es_maps_take_drop(EsMaps *maps, guint64 process, guint *lane, guint64 *end)
{
    int drops = bpf_map__fd(maps->bpf->maps.drops);
    struct es_lane_key key;
    for (const void *after = NULL; bpf_map_get_next_key(drops, after, &key) == 0; after = &key) {
        if (key.process == process && bpf_map_lookup_and_delete_elem(drops, &key, end) == 0) {
            *lane = key.lane;
            return TRUE;
        }
    }
    return FALSE;
}

static void take_pages(EsMaps *maps, guint32 side, EsPending *pending)
{
    int map = bpf_map__fd(maps->bpf->maps.spilled_pages);
    guint64 left = __atomic_exchange_n(&maps->bpf->bss->pages[side], 0, __ATOMIC_SEQ_CST);
    struct es_spilled_page page;
    for (; left; left--) {
        if (bpf_map_lookup_and_delete_elem(map, &(guint64){2 * left + side}, &page) != 0)
            continue;
        for (guint64 i = 0; i < MIN(page.count, ES_SPILLED_RECORDS); i++)
            es_pending_add_record(pending,
                                  es_keyed_process(maps->bpf->rodata->per_process,
                                                   page.records[i].key.tag, page.process),
                                  &page.records[i], 1);
    }
}

void es_maps_drain(EsMaps *maps, EsPending *pending, EsRecording *recording)
{
    struct batches_bpf__bss *shared = maps->bpf->bss;
    guint32 side = __atomic_fetch_xor(&shared->side, 1, __ATOMIC_SEQ_CST) & 1;
    while (__atomic_load_n(&shared->busy[side], __ATOMIC_SEQ_CST))
        g_usleep(50);
    if (__atomic_exchange_n(&shared->entries[side], 0, __ATOMIC_SEQ_CST))
        es_bpf_read_map(side ? maps->bpf->maps.side1 : maps->bpf->maps.side0, TRUE, take_tally,
                        pending);
    take_pages(maps, side, pending);
    es_maps_take_forwarded(maps);
    es_bpf_take_losses(shared->losses, recording);
    es_attachments_prune(maps->attachments);
}

struct es_overflow es_maps_overflow(const EsMaps *maps)
{
    return maps->bpf->bss->overflow;
}

struct es_heard es_maps_heard(const EsMaps *maps, guint64 process)
{
    struct es_heard heard = {ES_STANDING_SILENT};
    bpf_map_lookup_elem(bpf_map__fd(maps->bpf->maps.heard), &process, &heard);
    return heard;
}

void es_maps_forget_process(EsMaps *maps, guint64 process)
{
    struct es_heard heard = {ES_STANDING_SILENT};
    bpf_map_lookup_and_delete_elem(bpf_map__fd(maps->bpf->maps.heard), &process, &heard);
    bpf_map_delete_elem(bpf_map__fd(maps->bpf->maps.known), &process);
    for (guint lane = 0; lane < heard.lanes; lane++)
        bpf_map_delete_elem(bpf_map__fd(maps->bpf->maps.marks),
                            &(struct es_lane_key){process, lane});
}

guint64 es_maps_mark(const EsMaps *maps, const struct es_lane_key *lane)
{
    struct es_lane_mark mark = {0};
    bpf_map_lookup_elem(bpf_map__fd(maps->bpf->maps.marks), lane, &mark);
    return mark.sequence;
}
