/* Reading a process's memory through BPF.
 *
 * Yama can refuse /proc/PID/mem even to root, because that file takes the right to ptrace. Sampling
 * does not need that right: the BPF programs read the same memory all the time. So what the loader
 * must read for itself, such as the stack of a blocked thread, it can ask of them too. */
#pragma once

#include <glib.h>

/* Returns a descriptor for es_peek_read(), or a negative number. The program is loaded on first
 * use. */
int es_peek_open(guint pid);

/* An EsMemoryReader. */
gboolean es_peek_read(int memory, guint64 address, void *into, gsize size);
