/* The source that times the waits for a CPython's GIL from the kernel, with nothing in the process.
 * bpf/stock_gil.bpf.c says how. It has one subscriber, and hooks the kernel only while it has a
 * process. */
#pragma once

#include "session/source.h"
#include "sources/stock_gil/threads.h"

/* Its consumer is an EsGilConsumer. */
extern const EsSourceType es_stock_gil_source;

/* Loads its BPF programs and unloads them, to see whether the kernel accepts them. */
gboolean es_stock_gil_try(EsFollower *follower, GError **error);
