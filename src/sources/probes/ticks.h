/* The rate of the CPU's tick counter, which the runtime reads in less than half the time that the
 * system's clock takes. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 ticks, ns;
    guint64 suspended_ns; /* grows by the length of each suspend */
} EsTickSample;

EsTickSample es_ticks_sample(void);

/* A slot's tick_scale, measured from `since` to now. Waits if that is too short to be accurate,
 * and measures afresh if the machine was suspended in between. */
guint64 es_ticks_scale(EsTickSample since);

/* The Unix time, in nanoseconds, at which the clock with this scale read 0. With no scale, that is
 * the kernel's CLOCK_MONOTONIC, which a target's may be ahead of (target/process/clock.h). */
guint64 es_ticks_epoch(guint64 scale);

/* How far a process's event times are ahead of that clock, given its CLOCK_MONOTONIC's offset. */
gint64 es_ticks_ahead(gint64 clock_offset_ns);
