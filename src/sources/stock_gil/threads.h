/* The threads that wait for a GIL or hold it for long, and what has been counted for each.
 *
 * BPF reports a wait or a hold when it is over. One that lasts must not be missing meanwhile, so
 * each collection also counts the time so far of those that are open. They are known by when they
 * began, and what was counted early is left out when they end. Rows wait here for the end of a
 * collection, by when their thread's name has been read. */
#pragma once

#include "bpf/stock_gil.h"
#include "session/source.h"

typedef struct {
    guint64 process;
    guint tid; /* 0 if it is unknown */
    const char *name;
} EsGilThread;

typedef struct {
    guint64 total_ns; /* with the time so far of one that is open */
    guint64 count, min_ns, max_ns;
    EsHistogram *histogram;
} EsGilWaits;

typedef struct {
    const EsStack *stack;
    guint64 blocking_ns;
    gboolean counts; /* the hold has ended */
} EsGilHold;

typedef struct {
    void (*take_waits)(EsSubscription *sub, const EsGilThread *thread, const EsGilWaits *waits);
    void (*take_hold)(EsSubscription *sub, const EsGilThread *thread, const EsGilHold *hold);
} EsGilConsumer;

typedef struct EsGilThreads EsGilThreads;

EsGilThreads *es_gil_threads_new(EsSource *source);
void es_gil_threads_free(EsGilThreads *threads);

/* These take BPF's records. */
void es_gil_threads_meet(EsGilThreads *threads, const struct es_thread_record *record);
void es_gil_threads_end(EsGilThreads *threads, const struct es_thread_record *record);
void es_gil_threads_add_wait(EsGilThreads *threads, const struct es_wait_record *record);

gboolean es_gil_threads_have_seen(const EsGilThreads *threads, guint64 process);

/* Takes an entry of BPF's map of threads. It must have been read after `now_ns`, and before the
 * records so far were taken. */
void es_gil_threads_observe(EsGilThreads *threads, const struct es_gil_thread *seen,
                            guint64 now_ns);

/* Counts a hold from `began_ns` to `until_ns`, less what has been counted of it. */
void es_gil_threads_add_hold(EsGilThreads *threads, guint64 process, guint tid, guint64 began_ns,
                             guint64 until_ns, const EsStack *stack, gboolean has_ended);

/* Ends what is open in a process. If it died while a thread waited, `held_since_ns` is when the
 * hold of that time began, and otherwise 0. */
void es_gil_threads_end_process(EsGilThreads *threads, guint64 process, guint64 held_since_ns,
                                guint64 died_ns);

/* Gives the subscriber all that is new. With `last`, what is open ends where it was last seen. */
void es_gil_threads_hand_over(EsGilThreads *threads, gboolean last);
