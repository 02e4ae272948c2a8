#include "sources/stock_gil/stock_gil.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"
#include "session/bpf.h"
#include "session/capture.h"
#include "sources/probes/probes.h"
#include "sources/sampler/stacks.h"
#include "sources/thread_snapshot.h"
#include "target/cpython/gil.h"
#include "target/process/clock.h"
#include "target/pypy/layout.h"

#include "stock_gil.skel.h"

/* An interpreter that is starting is looked at often, for this long, so that a short life does not
 * go unchecked. */
#define STARTING_NS ES_SECOND

enum {
    RING_BYTES = 8 << 20,
    STARTING_LOOK_MS = 5,
};

typedef struct {
    guint64 id;
    const EsProcess *process;
    struct es_target target;
    gboolean is_checked;   /* its GIL has been found where the layout says */
    gboolean is_contended; /* some thread has waited */
    guint64 added_ns;
    guint64 died_ns; /* the latest time at which a thread died waiting */
} Traced;

typedef struct {
    EsSource *source;
    guint64 first_id; /* processes with this id or a higher one began after this source did */
    struct stock_gil_bpf *bpf; /* NULL until it is needed */
    EsRing *records;
    EsStacks *stacks; /* for the names of frames */
    EsGilThreads *threads;
    GHashTable *traced; /* &id -> Traced */
    guint timer;
} StockGil;

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    if (!es_check_not_pypy(interpreter->image, "be counted", error))
        return FALSE;
    return es_layout_of(interpreter->image, error) ||
           es_add_hint(error, "without probes, `gil` works on " ES_KNOWN_LAYOUTS);
}

/* Records */

static void take_hold(StockGil *gil, const struct es_hold_record *hold)
{
    const EsFrame *frames[ES_MAX_DEPTH + 1];
    EsStack stack = {frames, es_stacks_name_event(gil->stacks, &hold->record, hold->stack,
                                                  (const void *)(hold + 1), frames)};
    es_gil_threads_add_hold(gil->threads, hold->record.process, hold->record.key, hold->began_ns,
                            hold->ended_ns, &stack, TRUE);
}

static int take_record(void *context, void *data, size_t size)
{
    StockGil *gil = context;
    const struct es_record *record = data;
    if (record->kind == ES_RECORD_CODE)
        return es_stacks_take_record(gil->stacks, data, size);
    /* A forked child is timed from its birth, which the loader may not have heard of yet. */
    Traced unheard = {0}, *traced = g_hash_table_lookup(gil->traced, &record->process);
    traced = traced ? traced : &unheard;
    traced->is_contended |= record->kind == ES_RECORD_THREAD;
    if (record->kind == ES_RECORD_FATAL_WAIT)
        traced->died_ns = MAX(traced->died_ns, ((const struct es_wait_record *)data)->ended_ns);

    if (record->kind == ES_RECORD_THREAD)
        es_gil_threads_meet(gil->threads, data);
    else if (record->kind == ES_RECORD_THREAD_END)
        es_gil_threads_end(gil->threads, data);
    else if (record->kind == ES_RECORD_HOLD)
        take_hold(gil, data);
    else if (record->kind != ES_RECORD_GIL_ON)
        es_gil_threads_add_wait(gil->threads, data);
    else if (traced->process)
        es_process_note_gil(traced->process, TRUE);
    return 0;
}

/* The BPF programs */

static void unload(StockGil *gil)
{
    g_clear_pointer(&gil->records, es_ring_free);
    g_clear_pointer(&gil->bpf, stock_gil_bpf__destroy);
}

static gboolean load(StockGil *gil, GError **error)
{
    struct stock_gil_bpf *bpf = gil->bpf = stock_gil_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the BPF program that times the GIL", error);
    bpf_map__set_max_entries(bpf->maps.scratches, libbpf_num_possible_cpus());
    bpf_map__set_max_entries(bpf->maps.hold_buffers, libbpf_num_possible_cpus());
    bpf_map__set_max_entries(bpf->maps.records, RING_BYTES);
    if (!es_follower_share_maps(gil->source->follower, bpf->obj, error))
        return FALSE;
    if (stock_gil_bpf__load(bpf) != 0)
        return es_bpf_fail(errno, "load the BPF program that times the GIL", error);
    return (gil->records = es_ring_new(bpf->maps.records, take_record, gil, error)) != NULL;
}

static gboolean load_once(StockGil *gil, GError **error)
{
    if (gil->bpf || load(gil, error))
        return TRUE;
    unload(gil);
    return FALSE;
}

gboolean es_stock_gil_try(EsFollower *follower, GError **error)
{
    StockGil gil = {&(EsSource){.follower = follower}};
    gboolean loaded = load(&gil, error);
    unload(&gil);
    return loaded;
}

static gboolean attach_one(struct bpf_link **link, const struct bpf_program *program)
{
    return *link || (*link = bpf_program__attach(program));
}

/* The hook that begins waits comes last, so that none misses its end. */
static gboolean attach(struct stock_gil_bpf *bpf, GError **error)
{
    return (attach_one(&bpf->links.on_fork, bpf->progs.on_fork) &&
            attach_one(&bpf->links.on_thread_exit, bpf->progs.on_thread_exit) &&
            attach_one(&bpf->links.on_return, bpf->progs.on_return) &&
            attach_one(&bpf->links.on_call, bpf->progs.on_call)) ||
           es_bpf_fail(errno, "attach to the tracepoints of system calls", error);
}

/* These two run at every system call on the machine, so they go when no process needs them. */
static void detach(struct stock_gil_bpf *bpf)
{
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_call));
    bpf_link__destroy(g_steal_pointer(&bpf->links.on_return));
}

/* Runs an iterator over the threads of a process. Returns what it wrote, or NULL with errno set. */
static GByteArray *iterate(const struct bpf_program *program, guint pid)
{
    g_auto(EsFd) link = es_bpf_iterator(program, &(union bpf_iter_link_info){.task.pid = pid});
    g_auto(EsFd) list = link < 0 ? -1 : bpf_iter_create(link);
    if (list < 0)
        return NULL;
    GByteArray *output = g_byte_array_new();
    guint8 piece[ES_PAGE_BYTES];
    for (gssize size; (size = read(list, piece, sizeof piece)) > 0;)
        g_byte_array_append(output, piece, size);
    return output;
}

/* Looking into a process */

static gboolean open_memory(StockGil *gil, const Traced *traced, EsWalker *walker)
{
    const struct es_target *target = &traced->target;
    if (!es_sampled_open(es_stacks_process(gil->stacks, traced->id, target->walker, target->layout),
                         walker))
        return FALSE;
    walker->walk.runtime = target->runtime;
    return TRUE;
}

static gboolean set_target(const StockGil *gil, const Traced *traced)
{
    return !bpf_map_update_elem(bpf_map__fd(gil->bpf->maps.targets), &traced->id, &traced->target,
                                BPF_ANY);
}

/* Checks that the GIL is where BPF looks for it, and notes whether an optional one is on. */
static gboolean examine(StockGil *gil, Traced *traced, GError **error)
{
    EsWalker walker;
    if ((traced->is_checked && !traced->process->lacks_gil) || !open_memory(gil, traced, &walker))
        return TRUE;
    guint64 address;
    struct es_gil_state state;
    EsGilFinding finding = es_gil_find(&walker, &address, &state);
    close(walker.source);
    if (finding == ES_GIL_MISPLACED) {
        const EsImage *image = traced->process->interpreter.image;
        return es_fail(error, "use another build of CPython, such as Debian's or conda-forge's",
                       "%s does not keep its GIL where other builds of %s do", image->path,
                       image->runtime);
    }
    if (finding == ES_GIL_FOUND && walker.layout->gil.is_optional) {
        es_process_note_gil(traced->process, state.enabled == ES_GIL_STAYS_ON);
        traced->target.token = address;
        set_target(gil, traced);
    }
    traced->is_checked |= finding == ES_GIL_FOUND;
    return TRUE;
}

typedef struct {
    struct es_gil_key key;
    struct es_contention contention;
} Contention;

static void keep_contention(const void *key, const void *value, void *list)
{
    Contention found = {*(const struct es_gil_key *)key, *(const struct es_contention *)value};
    g_array_append_val(list, found);
}

static GArray *read_contentions(const StockGil *gil)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Contention));
    es_bpf_read_map(gil->bpf->maps.contentions, FALSE, keep_contention, list);
    return list;
}

/* The thread pointer of the holder, if this hold is still going on; else 0. */
static guint64 find_holder(StockGil *gil, const Traced *traced, const Contention *open)
{
    EsWalker walker;
    if (!open_memory(gil, traced, &walker))
        return 0;
    struct es_gil_state state;
    gboolean goes_on =
        es_gil_read(&walker, open->key.gil, &state) && state.switches == open->contention.switches;
    guint64 holder = goes_on ? es_gil_holder(&walker, &state) : 0;
    close(walker.source);
    return holder;
}

static void count_open_hold(StockGil *gil, const Contention *open, guint64 now)
{
    const Traced *traced = g_hash_table_lookup(gil->traced, &open->key.process);
    guint64 since = open->contention.since_ns;
    if (!traced || !since || now < since + ES_LONG_HOLD_NS)
        return;
    guint64 holder = find_holder(gil, traced, open);
    g_autoptr(GByteArray) list =
        holder ? iterate(gil->bpf->progs.list_threads, traced->process->pid) : NULL;
    for (gsize at = 0; list && at + sizeof(struct es_thread_record) <= list->len;
         at += sizeof(struct es_thread_record)) {
        struct es_thread_record *thread = (void *)(list->data + at);
        if (!es_is_thread(holder, thread->thread_pointer))
            continue;
        g_autoptr(EsStack) stack =
            es_snapshot_stack(gil->source->follower, traced->process, holder);
        if (find_holder(gil, traced, open) != holder)
            return; /* the stack may be of a later time; BPF has the right one */
        thread->record.process = traced->id;
        es_gil_threads_meet(gil->threads, thread);
        es_gil_threads_add_hold(gil->threads, traced->id, thread->record.key, since, now, stack,
                                FALSE);
    }
}

static void keep_waiter(const void *key, const void *value, void *list)
{
    if (((const struct es_gil_thread *)value)->phase != ES_NOT_WAITING)
        g_array_append_vals(list, value, 1);
}

/* Takes the records so far, and counts the waits that are open. Returns the time of that. */
static guint64 catch_up(StockGil *gil)
{
    guint64 now = es_kernel_now_ns();
    g_autoptr(GArray) waiters = g_array_new(FALSE, FALSE, sizeof(struct es_gil_thread));
    es_bpf_read_map(gil->bpf->maps.threads, FALSE, keep_waiter, waiters);
    es_ring_drain(gil->records);
    for (guint i = 0; i < waiters->len; i++) {
        const struct es_gil_thread *waiter = &g_array_index(waiters, struct es_gil_thread, i);
        if (g_hash_table_contains(gil->traced, &waiter->process))
            es_gil_threads_observe(gil->threads, waiter, now);
    }
    return now;
}

/* Processes */

/* Stops timing a process, which may have been timed only as its parent's heir. Returns whether a
 * thread has waited in it. */
static gboolean let_go(StockGil *gil, const EsProcess *process)
{
    if (!gil->bpf || (bpf_map_delete_elem(bpf_map__fd(gil->bpf->maps.targets), &process->id) &&
                      !g_hash_table_contains(gil->traced, &process->id)))
        return FALSE;
    es_ring_drain(gil->records);
    const Traced *traced = g_hash_table_lookup(gil->traced, &process->id);
    gboolean is_contended = traced && traced->is_contended;
    guint64 held_since = 0;
    if (is_contended) {
        catch_up(gil);
        g_autoptr(GArray) contentions = read_contentions(gil);
        for (guint i = 0; i < contentions->len; i++) {
            const Contention *open = &g_array_index(contentions, Contention, i);
            if (open->key.process == process->id && traced->died_ns)
                held_since = MAX(held_since, open->contention.since_ns);
        }
    }
    es_gil_threads_end_process(gil->threads, process->id, held_since, traced ? traced->died_ns : 0);
    g_hash_table_remove(gil->traced, &process->id);
    return is_contended;
}

/* Returns whether some interpreter is still starting. */
static gboolean examine_all(StockGil *gil)
{
    gboolean is_starting = FALSE;
    g_autoptr(GList) all = g_hash_table_get_values(gil->traced);
    for (const GList *at = all; at; at = at->next) {
        Traced *traced = at->data;
        const EsProcess *process = traced->process;
        g_autoptr(GError) misfit = NULL;
        if (examine(gil, traced, &misfit)) {
            is_starting |= !traced->is_checked && es_now_ns() < traced->added_ns + STARTING_NS;
        } else {
            let_go(gil, process);
            es_source_disown(gil->source, process, misfit);
        }
    }
    return is_starting;
}

static gboolean on_timer(gpointer context)
{
    StockGil *gil = context;
    if (!examine_all(gil))
        gil->timer = 0;
    return gil->timer != 0;
}

/* Nobody can have waited in a process that has had only one thread. */
static gboolean is_late(const StockGil *gil, const EsProcess *process)
{
    if (process->origin != ES_ORIGIN_EXEC || process->id < gil->first_id)
        return FALSE;
    g_autoptr(GByteArray) list = iterate(gil->bpf->progs.list_threads, process->pid);
    return list && list->len > sizeof(struct es_thread_record);
}

static gboolean add(EsSource *source, const EsProcess *process, GError **error)
{
    StockGil *gil = source->state;
    if (g_hash_table_contains(gil->traced, &process->id))
        return TRUE;
    Traced traced = {process->id, process, .added_ns = es_now_ns()};
    if (!load_once(gil, error) || !attach(gil->bpf, error) ||
        !es_stacks_describe(gil->stacks, &process->interpreter, gil->bpf->bss->layouts,
                            &traced.target, error))
        return FALSE;
    gil->bpf->bss->gil_layouts[traced.target.layout] =
        es_layout_of(process->interpreter.image, NULL)->gil;
    if (!examine(gil, &traced, error)) {
        let_go(gil, process);
        return FALSE;
    }
    if (!set_target(gil, &traced))
        return es_bpf_fail(errno, "trace another process", error);
    traced.is_contended = es_gil_threads_have_seen(gil->threads, process->id);
    g_hash_table_add(gil->traced, g_memdup2(&traced, sizeof traced));
    es_recording_lose(source->losses, ES_LOSS_LATE_ATTACH, is_late(gil, process));
    if (!traced.is_checked && !gil->timer)
        gil->timer = g_timeout_add(STARTING_LOOK_MS, on_timer, gil);
    g_autoptr(GByteArray) searched = iterate(gil->bpf->progs.find_waiters, process->pid);
    if (searched)
        return TRUE;
    es_bpf_fail(errno, "look for threads that are waiting", error);
    let_go(gil, process);
    return FALSE;
}

static void release(EsSource *source, const EsProcess *process)
{
    let_go(source->state, process);
}

static gboolean remove_process(EsSource *source, const EsProcess *process)
{
    StockGil *gil = source->state;
    gboolean was_traced = g_hash_table_contains(gil->traced, &process->id);
    /* The probes, if the capture has them, count this loss themselves. */
    es_recording_lose(source->losses, ES_LOSS_UNEXAMINED,
                      !es_source_peer(source, &es_probes_source) &&
                          es_process_went_unexamined(process));
    return let_go(gil, process) || (was_traced && process->origin != ES_ORIGIN_FORK);
}

static void collect(EsSource *source, gboolean last)
{
    StockGil *gil = source->state;
    if (!gil->bpf)
        return;
    examine_all(gil);
    g_autoptr(GArray) contentions = read_contentions(gil);
    guint64 now = catch_up(gil);
    for (guint i = 0; i < contentions->len; i++) {
        const Contention *open = &g_array_index(contentions, Contention, i);
        if (es_follower_is_current(
                source->follower,
                &(EsProcess){.id = open->key.process, .pid = es_pid_of(open->key.process)}) ||
            g_hash_table_contains(gil->traced, &open->key.process))
            count_open_hold(gil, open, now);
        else
            bpf_map_delete_elem(bpf_map__fd(gil->bpf->maps.contentions), &open->key);
    }
    es_gil_threads_hand_over(gil->threads, last);
    es_stacks_end_round(gil->stacks, ES_ANNOUNCED_IN(gil->bpf), last);
    es_bpf_take_losses(gil->bpf->bss->losses, source->losses);
    if (last || !g_hash_table_size(gil->traced)) {
        g_clear_handle_id(&gil->timer, g_source_remove);
        detach(gil->bpf);
    }
}

/* A stock interpreter does not wait for its tracer, so where one may start, the programs are loaded
 * beforehand. If that fails, add() tries again and reports it. */
static gboolean open_gil(EsSource *source, GError **error)
{
    static const EsSampling only_python_frames;
    StockGil *gil = source->state = g_new(StockGil, 1);
    *gil = (StockGil){
        .source = source,
        .first_id = es_follower_next_id(source->follower),
        .stacks = es_stacks_new(source, &only_python_frames, NULL, NULL, NULL),
        .threads = es_gil_threads_new(source),
        .traced = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    if (source->scope->command || es_scope_is_wide(source->scope))
        load_once(gil, NULL);
    return TRUE;
}

static void close_gil(EsSource *source)
{
    StockGil *gil = source->state;
    g_clear_handle_id(&gil->timer, g_source_remove);
    unload(gil);
    es_gil_threads_free(gil->threads);
    es_stacks_free(gil->stacks);
    g_hash_table_unref(gil->traced);
    g_free(gil);
}

const EsSourceType es_stock_gil_source = {
    .check = check,
    .open = open_gil,
    .close = close_gil,
    .add = add,
    .release = release,
    .remove = remove_process,
    .collect = collect,
};
