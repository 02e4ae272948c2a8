/* A collector gathers one kind of data from the processes that a session hands it. */
#pragma once

#include "base/options.h"
#include "session/follower.h"

enum {
    /* A table of pairs, callers or stacks may have this many rows for each of --max-entries. */
    ES_DETAILS_PER_ENTRY = 4,
};

typedef struct EsCollector EsCollector;

/* A collector at work: what the session gives it. */
typedef struct EsTracer EsTracer;
struct EsTracer {
    const EsCollector *collector;
    const EsOptions *options;
    EsFollower *follower;
    EsRecording *recording; /* where data and loss go; replaced after each report */
    void *state;            /* the collector's own */
    /* Takes back a process that was added, and has turned out not to be traceable. NULL for a
     * collector that runs inside another. */
    void (*disown)(EsTracer *tracer, const EsProcess *process, const GError *reason);
};

struct EsCollector {
    /* A launched interpreter should wait, before its first bytecode, until it is added. */
    gboolean needs_probes;
    const void *data; /* for functions that serve several collectors */

    /* Fails, with the remedy, if interpreters of this image cannot be traced. */
    gboolean (*check)(const EsTracer *tracer, const EsImage *image, GError **error);

    /* Sets `state`. close() is called even if this fails. */
    gboolean (*open)(EsTracer *tracer, GError **error);
    void (*close)(EsTracer *tracer);

    /* The process may be gone already, which is no error. It stays valid until remove(). */
    gboolean (*add)(EsTracer *tracer, const EsProcess *process, GError **error);

    /* Called for every followed process that ends, added or not. Returns whether it belongs in the
     * report: a fork that only goes on to exec something else does not. If the process ended before
     * it could be looked into, this may call es_process_identify(). */
    gboolean (*remove)(EsTracer *tracer, const EsProcess *process);

    /* Moves what has been gathered into the recording. Called before each report, and every second
     * unless it rests. After a call with `last`, only close() follows. */
    void (*collect)(EsTracer *tracer, gboolean last);

    /* Optional. Whether to leave out this second's collection. That of a report never is. */
    gboolean (*rests)(const EsTracer *tracer);

    /* Optional. Gets ready for processes of this image, so that none has to wait for that. */
    void (*expect)(EsTracer *tracer, const EsImage *image);
};
