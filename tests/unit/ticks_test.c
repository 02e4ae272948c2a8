#include "unit.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "sources/probes/ticks.h"

static guint64 suspended_ns;

/* This takes the place of the C library's, so that CLOCK_MONOTONIC can be held back. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    guint64 ns = (guint64)now->tv_sec * ES_SECOND + (guint64)now->tv_nsec;
    ns -= clock == CLOCK_MONOTONIC ? suspended_ns : 0;
    *now = (struct timespec){(time_t)(ns / ES_SECOND), (long)(ns % ES_SECOND)};
    return result;
}

/* As in a suspend to idle, the tick counter and CLOCK_BOOTTIME run on. */
static void suspend(guint64 ns)
{
    g_usleep(ns / 1000);
    suspended_ns += ns;
}

static void a_suspend_does_not_skew_the_rate(void **state)
{
    guint64 undisturbed = es_ticks_scale(es_ticks_sample());
    if (!undisturbed)
        skip(); /* the kernel does not trust this machine's counter */
    EsTickSample began = es_ticks_sample();
    suspend(50 * ES_MILLISECOND);
    assert_in_range(es_ticks_scale(began), undisturbed / 100 * 99, undisturbed / 100 * 101);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_suspend_does_not_skew_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
