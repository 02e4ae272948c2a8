#include "sources/sampler/sampler.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "base/units.h"
#include "session/bpf.h"
#include "session/capture.h"
#include "sources/sampler/sleepers.h"
#include "sources/sampler/timers.h"
#include "target/process/clock.h"
#include "target/pypy/layout.h"

#include "profile.skel.h"

enum {
    RING_BYTES = 4 << 20,
    NATIVE_RING_BYTES = 16 << 20,
};

const EsProbeConsumer es_shadow_consumer = {.features = EVALSNOOP_FEATURE_PROFILE};

typedef struct {
    struct profile_bpf *bpf;
    const EsSampling *sampling;
    EsStacks *stacks;
    EsRing *records;
    EsTimers *timers;
    gboolean off_cpu;
    guint64 round_ns; /* when the latest collection began */
} Sampler;

gboolean es_needs_shadows(const EsInterpreter *interpreter)
{
    return es_walker_for(interpreter)->needs_probes;
}

static gboolean check(const EsPlan *plan, const EsNeed *need, const EsInterpreter *interpreter,
                      GError **error)
{
    const EsImage *image = interpreter->image;
    const EsWalkerType *walker = es_walker_for(interpreter);
    if (walker->layout_of && !walker->layout_of(image, error))
        return FALSE;
    return walker->finds_native ||
           !((const EsSamplerConsumer *)need->consumer)->sampling_of(plan->config)->native ||
           es_fail(error, "leave --native out; `perf record -g` shows its C frames alone",
                   "%s (%s) does not say where its frames lie among those of C", image->path,
                   image->runtime);
}

static gboolean load(EsSource *source, guint entries, GError **error)
{
    Sampler *sampler = source->state;
    struct profile_bpf *bpf = sampler->bpf = profile_bpf__open();
    if (!bpf)
        return es_bpf_fail(errno, "open the sampler", error);
    gboolean native = bpf->rodata->want_native = sampler->sampling->native;
    bpf->rodata->want_kernel = sampler->sampling->kernel;
    guint cpus = libbpf_num_possible_cpus();
    bpf_map__set_max_entries(bpf->maps.even_counts, entries);
    bpf_map__set_max_entries(bpf->maps.odd_counts, entries);
    bpf_map__set_max_entries(bpf->maps.waiting, sampler->off_cpu ? ES_MAX_WAITING : 1);
    bpf_map__set_max_entries(bpf->maps.scratches, cpus);
    bpf_map__set_max_entries(bpf->maps.machines, cpus);
    bpf_map__set_max_entries(bpf->maps.records, native ? NATIVE_RING_BYTES : RING_BYTES);
    bpf_program__set_autoload(bpf->progs.on_switch, sampler->off_cpu);
    bpf_program__set_autoload(bpf->progs.list_sleepers, sampler->off_cpu);
    return es_follower_share_maps(source->follower, bpf->obj, error) &&
           (profile_bpf__load(bpf) == 0 || es_bpf_fail(errno, "load the sampler", error));
}

static gboolean open_sampler(EsSource *source, GError **error)
{
    Sampler *sampler = source->state = g_new0(Sampler, 1);
    EsSubscription *sub = source->subscriptions->pdata[0];
    const EsSamplerConsumer *consumer = sub->need->consumer;
    const EsSampling *sampling = sampler->sampling = consumer->sampling_of(sub->config);
    sampler->off_cpu = sampling->wall || sampling->off_cpu;
    sampler->stacks = es_stacks_new(source, sampling, consumer->take, sub, error);
    if (!sampler->stacks || !load(source, sub->config->max_entries, error))
        return FALSE;
    struct profile_bpf *bpf = sampler->bpf;
    sampler->records =
        es_ring_new(bpf->maps.records, es_stacks_take_record, sampler->stacks, error);
    if (!sampler->records)
        return FALSE;
    if (!(bpf->links.on_fork = bpf_program__attach(bpf->progs.on_fork)) ||
        (sampler->off_cpu && !(bpf->links.on_switch = bpf_program__attach(bpf->progs.on_switch))))
        return es_bpf_fail(errno, "attach the sampler", error);
    if (sampler->off_cpu && !sampling->wall)
        return TRUE;
    sampler->timers = es_timers_new(source->follower, bpf->progs.on_tick, &bpf->bss->timer_set,
                                    sampling->frequency, error);
    return sampler->timers != NULL;
}

static void close_sampler(EsSource *source)
{
    Sampler *sampler = source->state;
    g_clear_pointer(&sampler->timers, es_timers_free);
    g_clear_pointer(&sampler->records, es_ring_free);
    profile_bpf__destroy(sampler->bpf);
    g_clear_pointer(&sampler->stacks, es_stacks_free);
    g_free(sampler);
}

static guint64 take_early_samples(const Sampler *sampler, const EsProcess *process)
{
    guint64 count;
    int map = bpf_map__fd(sampler->bpf->maps.early_samples);
    return bpf_map_lookup_and_delete_elem(map, &process->id, &count) == 0 ? count : 0;
}

static gboolean add(EsSource *source, const EsProcess *process, GError **error)
{
    Sampler *sampler = source->state;
    struct profile_bpf *bpf = sampler->bpf;
    gboolean shadowed = es_needs_shadows(&process->interpreter);
    struct es_target target;
    if (!es_stacks_describe(sampler->stacks, &process->interpreter, bpf->bss->layouts, &target,
                            error))
        return FALSE;
    if (target.walker == ES_WALKER_PYPY)
        bpf->bss->pypy_layouts[target.layout] =
            *es_pypy_layout_of(process->interpreter.image, NULL);
    if (target.walker == ES_WALKER_CPYTHON)
        bpf->bss->call_layouts[target.layout] =
            *es_layout_of(process->interpreter.image, NULL)->calls;
    if (bpf_map_update_elem(bpf_map__fd(bpf->maps.targets), &process->id, &target, BPF_ANY) != 0)
        return es_bpf_fail(errno, "sample another process", error);
    /* Arming lets a launched interpreter begin, so it comes after BPF knows how to walk it. */
    if (shadowed &&
        !es_probes_source.add(es_source_peer(source, &es_probes_source), process, error)) {
        bpf_map_delete_elem(bpf_map__fd(bpf->maps.targets), &process->id);
        return FALSE;
    }

    guint64 early = take_early_samples(sampler, process);
    if (early && process->origin != ES_ORIGIN_FOUND) {
        es_stacks_add_early(sampler->stacks, process->id, early);
        es_recording_lose(source->losses, ES_LOSS_LATE_ATTACH,
                          !shadowed && (early - 1) * (ES_SECOND / sampler->sampling->frequency) >
                                           es_walkers[target.walker].start_up_ns);
    }
    return !sampler->off_cpu ||
           es_add_sleepers(source->losses, sampler->sampling->native, sampler->stacks, process->id,
                           &target, bpf->progs.list_sleepers, bpf_map__fd(bpf->maps.waiting),
                           error);
}

static gboolean remove_process(EsSource *source, const EsProcess *process)
{
    Sampler *sampler = source->state;
    bpf_map_delete_elem(bpf_map__fd(sampler->bpf->maps.targets), &process->id);
    take_early_samples(sampler, process);
    es_recording_lose(source->losses, ES_LOSS_UNEXAMINED, es_process_went_unexamined(process));

    if (process->origin != ES_ORIGIN_FORK)
        return TRUE;
    es_ring_drain(sampler->records);
    return es_stacks_have_seen(sampler->stacks, process->id);
}

/* Makes the programs use the other map of counts. Returns the one that they have left. */
static const struct bpf_map *switch_sides(struct profile_bpf *bpf)
{
    guint old = __atomic_fetch_xor(&bpf->bss->side, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&bpf->bss->writers[old], __ATOMIC_SEQ_CST))
        g_thread_yield();
    return old ? bpf->maps.odd_counts : bpf->maps.even_counts;
}

static void take_counts(const void *key, const void *counts, void *stacks)
{
    es_stacks_add_counts(stacks, *(const __u64 *)key, counts);
}

static void take_open_wait(const void *tid, const void *value, void *context)
{
    const Sampler *sampler = context;
    const struct es_wait *wait = value;
    es_stacks_add_open_wait(sampler->stacks, wait->key,
                            sampler->round_ns - MIN(wait->since_ns, sampler->round_ns));
}

static void collect(EsSource *source, gboolean last)
{
    Sampler *sampler = source->state;
    struct profile_bpf *bpf = sampler->bpf;
    sampler->round_ns = es_kernel_now_ns();
    if (last) {
        g_clear_pointer(&sampler->timers, es_timers_free);
        profile_bpf__detach(bpf);
    }
    const struct bpf_map *counts = switch_sides(bpf);
    es_ring_drain(sampler->records);
    es_bpf_read_map(counts, TRUE, take_counts, sampler->stacks);
    if (sampler->off_cpu)
        es_bpf_read_map(bpf->maps.waiting, FALSE, take_open_wait, sampler);
    es_stacks_end_round(sampler->stacks, ES_ANNOUNCED_IN(bpf), last);
    es_bpf_take_losses(bpf->bss->losses, source->losses);
}

const EsSourceType es_sampler_source = {
    .check = check,
    .open = open_sampler,
    .close = close_sampler,
    .add = add,
    .remove = remove_process,
    .collect = collect,
};
