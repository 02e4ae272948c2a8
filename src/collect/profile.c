#include "collect/profile.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "base/units.h"
#include "collect/bpf.h"
#include "collect/profile_sleepers.h"
#include "collect/profile_timers.h"
#include "profile.skel.h"
#include "target/clock.h"

enum {
    RING_BYTES = 4 << 20,
    NATIVE_RING_BYTES = 16 << 20,
};

/* CPython takes longer than this to reach a program's first line. */
#define START_UP_NS (10 * ES_MILLISECOND)

const EsOption es_profile_options[] = {
    {"frequency", 'F', ES_OPTION_NUMBER, "HZ", "samples a second on each CPU", "99", 1, 20000},
    {"native", 0, ES_OPTION_FLAG, NULL, "show C frames among the Python ones"},
    {"kernel", 0, ES_OPTION_FLAG, NULL, "show the kernel's frames too"},
    {"off-cpu", 0, ES_OPTION_FLAG, NULL, "show where threads wait, not where they run"},
    {"wall", 0, ES_OPTION_FLAG, NULL, "show both where they run and where they wait"},
    {"function", 'f', ES_OPTION_LIST, "GLOB",
     "only stacks through a NAME or FILE:NAME that matches"},
    {"max-entries", 0, ES_OPTION_NUMBER, "N", "distinct stacks that one second can have", "16384",
     1, 1 << 24},
    {NULL},
};

typedef struct {
    struct profile_bpf *bpf;
    EsShadows *shadows;
    EsStacks *stacks;
    EsRing *records;
    GPtrArray *links;
    EsTimers *timers;
    gboolean off_cpu;
    guint64 period_ns;
    guint64 round_ns; /* when the latest collection began */
} Profiler;

static gboolean check(const EsTracer *tracer, const EsImage *image, GError **error)
{
    return es_shadows_serve(image) ? es_shadows_check(tracer, image, error)
                                   : es_layout_of(image, error) != NULL;
}

static gboolean load(EsTracer *tracer, GError **error)
{
    Profiler *profiler = tracer->state;
    struct profile_bpf *bpf = profiler->bpf = profile_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the sampler", error);
    gboolean native = bpf->rodata->want_native = es_options_given(tracer->options, "native");
    bpf->rodata->want_kernel = es_options_given(tracer->options, "kernel");
    guint entries = es_options_number(tracer->options, "max-entries");
    guint cpus = libbpf_num_possible_cpus();
    bpf_map__set_max_entries(bpf->maps.even_counts, entries);
    bpf_map__set_max_entries(bpf->maps.odd_counts, entries);
    bpf_map__set_max_entries(bpf->maps.waiting, profiler->off_cpu ? ES_MAX_WAITING : 1);
    bpf_map__set_max_entries(bpf->maps.scratches, cpus);
    bpf_map__set_max_entries(bpf->maps.machines, cpus);
    bpf_map__set_max_entries(bpf->maps.records, native ? NATIVE_RING_BYTES : RING_BYTES);
    bpf_program__set_autoload(bpf->progs.on_switch, profiler->off_cpu);
    bpf_program__set_autoload(bpf->progs.list_sleepers, profiler->off_cpu);
    return es_follower_share_maps(tracer->follower, bpf->obj, error) &&
           (profile_bpf__load(bpf) == 0 || es_bpf_fail(errno, "load the sampler", error));
}

static gboolean keep_link(Profiler *profiler, struct bpf_link *link, GError **error)
{
    if (!link)
        return es_bpf_fail(errno, "attach the sampler", error);
    g_ptr_array_add(profiler->links, link);
    return TRUE;
}

static void link_free(gpointer link)
{
    bpf_link__destroy(link);
}

static gboolean open_profiler(EsTracer *tracer, GError **error)
{
    Profiler *profiler = tracer->state = g_new0(Profiler, 1);
    gboolean wall = es_options_given(tracer->options, "wall");
    guint64 frequency = es_options_number(tracer->options, "frequency");
    profiler->links = g_ptr_array_new_with_free_func(link_free);
    profiler->off_cpu = wall || es_options_given(tracer->options, "off-cpu");
    profiler->period_ns = ES_SECOND / frequency;
    profiler->shadows = es_shadows_new(tracer);
    profiler->stacks = es_stacks_new(tracer, profiler->shadows, profiler->period_ns, error);
    if (!profiler->stacks || !load(tracer, error))
        return FALSE;
    struct profile_bpf *bpf = profiler->bpf;
    profiler->records =
        es_ring_new(bpf->maps.records, es_stacks_take_record, profiler->stacks, error);
    if (!profiler->records || !keep_link(profiler, bpf_program__attach(bpf->progs.on_fork), error))
        return FALSE;
    if (profiler->off_cpu && !keep_link(profiler, bpf_program__attach(bpf->progs.on_switch), error))
        return FALSE;
    if (profiler->off_cpu && !wall)
        return TRUE;
    profiler->timers =
        es_timers_new(tracer->follower, bpf->progs.on_tick, &bpf->bss->timer_set, frequency, error);
    return profiler->timers != NULL;
}

static void close_profiler(EsTracer *tracer)
{
    Profiler *profiler = tracer->state;
    g_clear_pointer(&profiler->timers, es_timers_free);
    g_ptr_array_unref(profiler->links);
    g_clear_pointer(&profiler->records, es_ring_free);
    profile_bpf__destroy(profiler->bpf);
    g_clear_pointer(&profiler->stacks, es_stacks_free);
    es_shadows_free(profiler->shadows);
    g_free(profiler);
}

static guint64 take_early_samples(const Profiler *profiler, const EsProcess *process)
{
    guint64 count;
    int map = bpf_map__fd(profiler->bpf->maps.early_samples);
    return bpf_map_lookup_and_delete_elem(map, &process->id, &count) == 0 ? count : 0;
}

static gboolean shadowed_target(Profiler *profiler, const EsProcess *process,
                                struct es_target *target, GError **error)
{
    *target = (struct es_target){process->interpreter.image->control + process->interpreter.bias,
                                 ES_WALKER_SHADOW, 0,
                                 es_shadows_prepare(profiler->shadows, process, error)};
    return target->token != 0;
}

static gboolean add(EsTracer *tracer, const EsProcess *process, GError **error)
{
    Profiler *profiler = tracer->state;
    struct profile_bpf *bpf = profiler->bpf;
    gboolean shadowed = es_shadows_serve(process->interpreter.image);
    struct es_target target;
    if (shadowed ? !shadowed_target(profiler, process, &target, error)
                 : !es_stacks_describe(profiler->stacks, &process->interpreter, bpf->bss->layouts,
                                       &target, error))
        return FALSE;
    if (bpf_map_update_elem(bpf_map__fd(bpf->maps.targets), &process->id, &target, BPF_ANY) != 0)
        return es_bpf_fail(errno, "sample another process", error);
    /* Only now, because this lets a launched interpreter begin. */
    if (shadowed && !es_shadows_add(profiler->shadows, process, error)) {
        bpf_map_delete_elem(bpf_map__fd(bpf->maps.targets), &process->id);
        return FALSE;
    }

    guint64 early = take_early_samples(profiler, process);
    if (early && process->origin != ES_ORIGIN_FOUND) {
        es_stacks_add_early(profiler->stacks, process->id, early);
        es_recording_lose(tracer->recording, ES_LOSS_LATE_ATTACH,
                          !shadowed && (early - 1) * profiler->period_ns > START_UP_NS);
    }
    return !profiler->off_cpu ||
           es_add_sleepers(tracer, profiler->stacks, process->id, &target, bpf->progs.list_sleepers,
                           bpf_map__fd(bpf->maps.waiting), error);
}

static gboolean remove_process(EsTracer *tracer, const EsProcess *process)
{
    Profiler *profiler = tracer->state;
    bpf_map_delete_elem(bpf_map__fd(profiler->bpf->maps.targets), &process->id);
    take_early_samples(profiler, process);
    es_recording_lose(tracer->recording, ES_LOSS_UNEXAMINED, es_process_went_unexamined(process));
    es_shadows_remove(profiler->shadows, process);
    if (process->origin != ES_ORIGIN_FORK)
        return TRUE;
    es_ring_drain(profiler->records);
    return es_stacks_have_seen(profiler->stacks, process->id);
}

/* Makes the programs use the other map of tallies. Returns the one that they have left. */
static const struct bpf_map *turn(struct profile_bpf *bpf)
{
    guint old = __atomic_fetch_xor(&bpf->bss->side, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&bpf->bss->writers[old], __ATOMIC_SEQ_CST))
        g_thread_yield();
    return old ? bpf->maps.odd_counts : bpf->maps.even_counts;
}

static void take_tally(const void *key, const void *tally, void *stacks)
{
    es_stacks_add_tally(stacks, *(const __u64 *)key, tally);
}

static void take_open_wait(const void *tid, const void *value, void *context)
{
    const Profiler *profiler = context;
    const struct es_wait *wait = value;
    es_stacks_add_open_wait(profiler->stacks, wait->key,
                            profiler->round_ns - MIN(wait->since_ns, profiler->round_ns));
}

static void collect(EsTracer *tracer, gboolean last)
{
    Profiler *profiler = tracer->state;
    struct profile_bpf *bpf = profiler->bpf;
    profiler->round_ns = es_kernel_now_ns();
    if (last) {
        g_clear_pointer(&profiler->timers, es_timers_free);
        g_ptr_array_set_size(profiler->links, 0);
    }
    const struct bpf_map *tallies = turn(bpf);
    es_ring_drain(profiler->records);
    es_bpf_read_map(tallies, TRUE, take_tally, profiler->stacks);
    if (profiler->off_cpu)
        es_bpf_read_map(bpf->maps.waiting, FALSE, take_open_wait, profiler);
    if (last)
        es_stacks_finish(profiler->stacks);
    es_stacks_end_round(profiler->stacks, bpf_map__fd(bpf->maps.known_codes));
    es_shadows_collect(profiler->shadows, last);
    es_bpf_take_losses(bpf->bss->losses, tracer->recording);
}

const EsCollector es_profile_collector = {
    .check = check,
    .open = open_profiler,
    .close = close_profiler,
    .add = add,
    .remove = remove_process,
    .collect = collect,
};
