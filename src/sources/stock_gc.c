#include "sources/stock_gc.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "bpf/stock_gc.h"
#include "session/bpf.h"
#include "sources/sampler/stacks.h"
#include "sources/uprobes/attachments.h"
#include "sources/uprobes/usdt.h"

#include "stock_gc.skel.h"

enum {
    RING_BYTES = 4 << 20,
    ROUNDS_REMEMBERED = 60, /* our own probes may rest for a while before they report a process */
};

typedef struct {
    EsSource *source;
    guint64 first_id; /* processes with this id or a higher one began after this source did */
    struct stock_gc_bpf *bpf;
    EsStacks *stacks; /* for the names of frames */
    EsRing *records;
    EsAttachments *attachments; /* NULL unless it is loaded, and has not finished */
    GHashTable *paused;         /* the ids of live processes in which a GC pause was seen */
    GHashTable *ended;          /* id -> how many collections ago a process with pauses ended */
    GPtrArray *held; /* records of pauses in processes that may yet turn out to be strangers */
} StockGc;

gboolean es_has_gc_probes(const EsInterpreter *interpreter)
{
    static const gboolean answers[] = {FALSE, TRUE};
    const EsImage *image = interpreter->image;
    const gboolean *known = g_dataset_get_data(image, "gc probes");
    if (!known) {
        known = &answers[es_usdt_exists(image->fd, "python", "gc__start") &&
                         es_usdt_exists(image->fd, "python", "gc__done")];
        g_dataset_set_data(image, "gc probes", (gpointer)known);
    }
    return *known;
}

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    return TRUE; /* its need applies only where there are such probes */
}

static gboolean open_gc(EsSource *source, GError **error)
{
    static const EsSampling only_python_frames;
    StockGc *gc = source->state = g_new(StockGc, 1);
    *gc = (StockGc){
        .source = source,
        .first_id = es_follower_next_id(source->follower),
        .stacks = es_stacks_new(source, &only_python_frames, NULL, NULL, NULL),
        .paused = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .ended = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .held = g_ptr_array_new_with_free_func(g_free),
    };
    return TRUE;
}

static void unload(StockGc *gc)
{
    g_clear_pointer(&gc->attachments, es_attachments_free);
    g_clear_pointer(&gc->records, es_ring_free);
    g_clear_pointer(&gc->bpf, stock_gc_bpf__destroy);
}

static void close_gc(EsSource *source)
{
    StockGc *gc = source->state;
    unload(gc);
    es_stacks_free(gc->stacks);
    g_hash_table_unref(gc->paused);
    g_hash_table_unref(gc->ended);
    g_ptr_array_unref(gc->held);
    g_free(gc);
}

/* Returns FALSE if it is too early to say whether the pause counts. */
static gboolean take_pause(StockGc *gc, const void *data)
{
    const struct es_pause_record *record = data;
    guint64 process = record->record.process;
    enum es_membership membership = es_follower_membership(gc->source->follower, process);
    if (membership != ES_MEMBER)
        return membership == ES_STRANGER;
    if (!g_hash_table_contains(gc->paused, &process))
        g_hash_table_add(gc->paused, g_memdup2(&process, sizeof process));
    const EsFrame *frames[ES_MAX_DEPTH + 1];
    EsStack stack = {frames,
                     es_stacks_name_event(gc->stacks, &record->record, record->stack,
                                          ((const struct es_walked_pause *)data)->frames, frames)};
    EsSubscription *sub = gc->source->subscriptions->pdata[0];
    ((const EsPauseConsumer *)sub->need->consumer)
        ->take(sub, &(EsPause){process, record->generation, record->pause_ns, record->collected,
                               &stack});
    return TRUE;
}

static int take_record(void *context, void *data, size_t size)
{
    StockGc *gc = context;
    if (((const struct es_record *)data)->kind != ES_RECORD_PAUSE)
        return es_stacks_take_record(gc->stacks, data, size);
    if (!take_pause(gc, data))
        g_ptr_array_add(gc->held, g_memdup2(data, size));
    return 0;
}

/* `ended` is the id of a process on which there will be no decision any more, or 0. */
static void drain(StockGc *gc, guint64 ended)
{
    es_ring_drain(gc->records);
    for (guint i = gc->held->len; i--;) {
        const struct es_record *record = gc->held->pdata[i];
        if (take_pause(gc, record) || record->process == ended)
            g_ptr_array_remove_index_fast(gc->held, i);
    }
}

/* The probe for the end is attached first, because a start whose end went unseen would be paired
 * with the next end. */
static gboolean attach(EsAttachment *attachment, int fd, void *context, GError **error)
{
    const struct stock_gc_bpf *bpf = context;
    return (es_usdt_attach(bpf->progs.on_done, fd, "python", "gc__done", NULL, attachment->links) &&
            es_usdt_attach(bpf->progs.on_start, fd, "python", "gc__start", NULL,
                           attachment->links)) ||
           es_bpf_fail(errno, "attach to CPython's probes", error);
}

static gboolean load(StockGc *gc, GError **error)
{
    struct stock_gc_bpf *bpf = gc->bpf = stock_gc_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the BPF program that times collections", error);
    bpf_map__set_max_entries(bpf->maps.scratches, libbpf_num_possible_cpus());
    bpf_map__set_max_entries(bpf->maps.pause_buffers, libbpf_num_possible_cpus());
    bpf_map__set_max_entries(bpf->maps.records, RING_BYTES);
    if (!es_follower_share_maps(gc->source->follower, bpf->obj, error))
        return FALSE;
    if (stock_gc_bpf__load(bpf) != 0)
        return es_bpf_fail(errno, "load the BPF program that times collections", error);
    gc->attachments =
        es_attachments_new(gc->source->follower, (EsAttacher){bpf->progs.find_inode,
                                                              &bpf->bss->inode_query, attach, bpf});
    gc->records = es_ring_new(bpf->maps.records, take_record, gc, error);
    return gc->records && ((bpf->links.on_fork = bpf_program__attach(bpf->progs.on_fork)) ||
                           es_bpf_fail(errno, "attach to the scheduler's tracepoints", error));
}

static gboolean load_once(StockGc *gc, GError **error)
{
    if (gc->bpf || load(gc, error))
        return TRUE;
    unload(gc);
    return FALSE;
}

gboolean es_stock_gc_try(EsFollower *follower, GError **error)
{
    StockGc gc = {&(EsSource){.follower = follower}};
    gboolean loaded = load(&gc, error);
    unload(&gc);
    return loaded;
}

/* A stock interpreter does not wait for its tracer, so the probes must be in before it starts. */
static gboolean expect(EsSource *source, const EsInterpreter *interpreter, GError **error)
{
    StockGc *gc = source->state;
    return load_once(gc, error) && es_attach_to_image(gc->attachments, interpreter->image, error);
}

static gboolean add(EsSource *source, const EsProcess *process, GError **error)
{
    StockGc *gc = source->state;
    EsProvider itself = {process->interpreter.image, process->interpreter.bias};
    const EsAttachment *attachment =
        load_once(gc, error) ? es_attach_to_process(gc->attachments, process, &itself, error)
                             : NULL;
    if (!attachment)
        return FALSE;
    gboolean is_late = process->origin != ES_ORIGIN_FOUND && process->id >= gc->first_id &&
                       process->id < attachment->first_id;
    es_recording_lose(gc->source->losses, ES_LOSS_LATE_ATTACH, is_late);

    /* A version whose frames are unknown still has its collections counted. */
    struct es_target target = {0};
    es_stacks_describe(gc->stacks, &process->interpreter, gc->bpf->bss->layouts, &target, NULL);
    int targets = bpf_map__fd(gc->bpf->maps.targets);
    return bpf_map_update_elem(targets, &process->id, &target, BPF_ANY) == 0 ||
           es_bpf_fail(errno, "trace another process", error);
}

static gboolean remove_process(EsSource *source, const EsProcess *process)
{
    StockGc *gc = source->state;
    /* Outside a launched command, the probes count this loss, since it may have lacked the agent.
     */
    es_recording_lose(source->losses, ES_LOSS_UNEXAMINED,
                      source->scope->command && process->ending != ES_ENDING_PROBED &&
                          es_process_went_unexamined(process));
    if (!gc->bpf)
        return FALSE;
    bpf_map_delete_elem(bpf_map__fd(gc->bpf->maps.targets), &process->id);
    drain(gc, process->id);
    gboolean has_paused = g_hash_table_remove(gc->paused, &process->id);
    if (has_paused)
        g_hash_table_insert(gc->ended, g_memdup2(&process->id, sizeof process->id), NULL);
    return has_paused || process->origin != ES_ORIGIN_FORK;
}

gboolean es_stock_gc_counts(const EsSource *source, guint64 process)
{
    StockGc *gc = source->state;
    if (!gc->bpf)
        return FALSE;
    drain(gc, 0);
    return g_hash_table_contains(gc->paused, &process) ||
           g_hash_table_contains(gc->ended, &process);
}

static void age_ended(StockGc *gc)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, gc->ended);
    for (gpointer rounds; g_hash_table_iter_next(&each, NULL, &rounds);) {
        if (GPOINTER_TO_UINT(rounds) < ROUNDS_REMEMBERED)
            g_hash_table_iter_replace(&each, GUINT_TO_POINTER(GPOINTER_TO_UINT(rounds) + 1));
        else
            g_hash_table_iter_remove(&each);
    }
}

static void collect(EsSource *source, gboolean last)
{
    StockGc *gc = source->state;
    if (!gc->bpf)
        return;
    if (last)
        g_clear_pointer(&gc->attachments, es_attachments_free);
    else
        es_attachments_prune(gc->attachments);
    drain(gc, 0);
    age_ended(gc);
    es_stacks_end_round(gc->stacks, ES_ANNOUNCED_IN(gc->bpf), last);
    es_bpf_take_losses(gc->bpf->bss->losses, gc->source->losses);
}

const EsSourceType es_stock_gc_source = {
    .attaches = TRUE,
    .check = check,
    .open = open_gc,
    .close = close_gc,
    .add = add,
    .remove = remove_process,
    .collect = collect,
    .expect = expect,
};
