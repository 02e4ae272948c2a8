#include "sources/probes/ticks.h"

#include <time.h>

#include "base/units.h"
#include "evalsnoop/arch.h"
#include "target/host.h"
#include "target/process/clock.h"

/* Samples are good to some 50 ns, so the rate is good to ten parts in a million. */
#define SHORTEST_SPAN_NS (10 * ES_MILLISECOND)
/* No suspend is shorter than this, and the readings of its length differ by far less. */
#define SHORTEST_SUSPEND_NS (ES_MILLISECOND / 10)

enum {
    TRIES = 16,
};

static guint64 boot_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (guint64)now.tv_sec * ES_SECOND + (guint64)now.tv_nsec;
}

EsTickSample es_ticks_sample(void)
{
    EsTickSample best = {0};
    guint64 narrowest = G_MAXUINT64;
    for (int i = 0; i < TRIES; i++) {
        guint64 before = evalsnoop_ticks(), ns = es_now_ns(), boot_ns = boot_time_ns();
        guint64 width = evalsnoop_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (EsTickSample){before + width / 2, ns, boot_ns - ns};
        }
    }
    return best;
}

guint64 es_ticks_scale(EsTickSample since)
{
    if (!es_host_has_steady_ticks())
        return 0;
    for (;;) {
        while (es_now_ns() - since.ns < SHORTEST_SPAN_NS)
            g_usleep(1000);
        EsTickSample now = es_ticks_sample();
        if ((gint64)(now.suspended_ns - since.suspended_ns) < (gint64)SHORTEST_SUSPEND_NS)
            return (guint64)((double)(now.ns - since.ns) / (double)(now.ticks - since.ticks) *
                             0x1p32);
        /* During a suspend the clock stands still, and the counter runs on or is reset. */
        since = now;
    }
}

guint64 es_ticks_epoch(guint64 scale)
{
    EsTickSample now = es_ticks_sample();
    guint64 unix_ns = (guint64)g_get_real_time() * 1000 - (es_now_ns() - now.ns);
    return unix_ns - (scale ? (guint64)((__uint128_t)now.ticks * scale >> 32)
                            : now.ns - es_own_clock_offset_ns());
}

gint64 es_ticks_ahead(gint64 clock_offset_ns)
{
    return clock_offset_ns && !es_host_has_steady_ticks() ? clock_offset_ns : 0;
}
