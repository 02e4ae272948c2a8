/* A time namespace shifts CLOCK_MONOTONIC for the processes in it, and not for BPF programs. So a
 * time can be compared with another's only once both are on the kernel's own clock. */
#pragma once

#include <glib.h>

/* How far the process's CLOCK_MONOTONIC is ahead of the kernel's. If that cannot be found out, as
 * when the process is gone, this returns `otherwise`. */
gint64 es_clock_offset_ns(guint pid, gint64 otherwise);

/* The same for this process. */
gint64 es_own_clock_offset_ns(void);

/* The clock of bpf_ktime_get_ns(). */
guint64 es_kernel_now_ns(void);
