/* A strictly periodic timer falls into step with periodic work, and then always sees it or never
 * does. But a perf event's phase cannot be set, and to restart or pause one loses part of a period
 * each time, which would bias the totals.
 *
 * So each CPU has two timers, which take turns. The kernel keeps what is left of a timer's period
 * while it is disabled, so each ticks at the full rate over its own turns, and between them they
 * cover all of the time. A turn has a random length, which moves the other timer's phase by as
 * much. One variable tells the BPF program which set counts, so the change is instant on all CPUs,
 * and the rate stays right wherever the loader is held up. */
#include "sources/sampler/timers.h"

#include <errno.h>
#include <glib-unix.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"
#include "session/bpf.h"

/* A change of turns interrupts each CPU twice, so it should be rare beside the ticks. */
#define PERIODS_PER_TURN 64
#define SHORTEST_TURN_NS (100 * ES_MILLISECOND)
#define LONGEST_TURN_NS (750 * ES_MILLISECOND)

typedef struct {
    struct bpf_link *link;
    int event; /* the link owns it */
    guint set;
} Timer;

struct EsTimers {
    const struct bpf_program *program;
    __u32 *current_set;
    guint64 frequency;
    GArray *all;       /* of Timer */
    gboolean is_stale; /* a CPU has come online since they were opened */
    GHookList *cpu_hooks;
    GHook *cpu_hook;
    int alarm; /* GLib's timeouts are whole milliseconds, which would leave few phases */
    guint watch;
};

static void timer_clear(gpointer timer)
{
    bpf_link__destroy(((Timer *)timer)->link);
}

/* This uses a software clock, because virtual machines often have no counter of CPU cycles. */
static gboolean add_timer(const EsTimers *timers, GArray *all, int cpu, guint set, GError **error)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .freq = 1, /* so that the kernel refuses a rate that it would throttle */
        .sample_freq = timers->frequency,
        .exclude_idle = 1,
    };
    g_auto(EsFd) event =
        syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0 && errno == ENODEV) /* the CPU is offline */
        return TRUE;
    if (event < 0 && errno == EINVAL)
        return es_fail(error, "lower -F to at most kernel.perf_event_max_sample_rate",
                       "the kernel refuses to sample at %" G_GUINT64_FORMAT " Hz",
                       timers->frequency);
    if (event < 0)
        return es_bpf_fail(errno, "open a timer to sample by", error);
    LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = set);
    struct bpf_link *link = bpf_program__attach_perf_event_opts(timers->program, event, &options);
    if (!link)
        return es_bpf_fail(errno, "attach the sampler", error);
    Timer timer = {link, g_steal_fd(&event), set};
    g_array_append_val(all, timer);
    return TRUE;
}

static void switch_set(const EsTimers *timers, guint set, unsigned long request)
{
    for (guint i = 0; i < timers->all->len; i++) {
        const Timer *timer = &g_array_index(timers->all, Timer, i);
        if (timer->set == set)
            ioctl(timer->event, request, 0);
    }
}

/* Replaces all timers. The new ones have sets of their own, so no tick counts twice meanwhile. */
static gboolean open_timers(EsTimers *timers, GError **error)
{
    guint first = (*timers->current_set | 1) + 1;
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Timer));
    g_array_set_clear_func(all, timer_clear);
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
        if (!add_timer(timers, all, cpu, first, error) ||
            !add_timer(timers, all, cpu, first + 1, error))
            return FALSE;
    __atomic_store_n(timers->current_set, first, __ATOMIC_SEQ_CST);
    g_clear_pointer(&timers->all, g_array_unref);
    timers->all = g_steal_pointer(&all);
    switch_set(timers, first + 1, PERF_EVENT_IOC_DISABLE);
    return TRUE;
}

static void renew(gpointer context)
{
    EsTimers *timers = context;
    timers->is_stale = !open_timers(timers, NULL);
}

static void set_alarm(const EsTimers *timers)
{
    guint64 period = ES_SECOND / timers->frequency;
    guint64 turn = CLAMP(PERIODS_PER_TURN * period, SHORTEST_TURN_NS, LONGEST_TURN_NS) +
                   g_random_int_range(0, (gint32)period);
    struct itimerspec when = {.it_value = {(time_t)(turn / ES_SECOND), (long)(turn % ES_SECOND)}};
    timerfd_settime(timers->alarm, 0, &when, NULL);
}

static gboolean change_turns(int alarm, GIOCondition condition, gpointer context)
{
    EsTimers *timers = context;
    if (timers->is_stale)
        renew(timers);
    guint old = *timers->current_set;
    switch_set(timers, old ^ 1, PERF_EVENT_IOC_ENABLE);
    __atomic_store_n(timers->current_set, old ^ 1, __ATOMIC_SEQ_CST);
    switch_set(timers, old, PERF_EVENT_IOC_DISABLE);
    set_alarm(timers); /* which also clears it */
    return G_SOURCE_CONTINUE;
}

EsTimers *es_timers_new(EsFollower *follower, const struct bpf_program *program, __u32 *current_set,
                        guint64 frequency, GError **error)
{
    g_auto(EsFd) alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (alarm < 0) {
        es_bpf_fail(errno, "open a timer to sample by", error);
        return NULL;
    }
    g_autofree EsTimers *timers = g_new(EsTimers, 1);
    *timers = (EsTimers){program, current_set, frequency};
    if (!open_timers(timers, error))
        return NULL;
    timers->cpu_hooks = es_follower_cpu_hooks(follower);
    timers->cpu_hook = g_hook_alloc(timers->cpu_hooks);
    timers->cpu_hook->func = renew;
    timers->cpu_hook->data = timers;
    g_hook_append(timers->cpu_hooks, timers->cpu_hook);
    timers->alarm = g_steal_fd(&alarm);
    timers->watch = g_unix_fd_add(timers->alarm, G_IO_IN, change_turns, timers);
    set_alarm(timers);
    return g_steal_pointer(&timers);
}

void es_timers_free(EsTimers *timers)
{
    g_source_remove(timers->watch);
    close(timers->alarm);
    g_hook_destroy_link(timers->cpu_hooks, timers->cpu_hook);
    g_array_unref(timers->all);
    g_free(timers);
}
