/* One look at a process: what the readers of its threads, tasks and greenlets share. */
#pragma once

#include "recording/recording.h"
#include "target/cpython/heap/threads.h"

typedef struct {
    EsHeap *heap;
    EsFrameNames *names;
    EsMemoryCache *ring_cache;
    guint attempts;       /* at each stack; see EsChainReader */
    GArray *interpreters; /* their addresses */
    GArray *threads;      /* EsThreadState */
    guint reads;          /* of tasks */
    guint64 losses[ES_LOSS_COUNT];
} EsSnapshot;

EsSnapshot *es_snapshot_open(guint pid, const EsInterpreter *interpreter, guint attempts,
                             GError **error);
void es_snapshot_free(EsSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsSnapshot, es_snapshot_free)

/* Begins a new look, by listing the interpreters and threads. */
void es_snapshot_begin(EsSnapshot *snapshot);

/* Moves what has been lost so far into the recording. */
void es_snapshot_take_losses(EsSnapshot *snapshot, EsRecording *recording);

/* The chain's frames with their markers. It counts those that stand for a loss. */
GPtrArray *es_snapshot_frames(EsSnapshot *snapshot, const EsChain *chain);

typedef enum {
    ES_TASK_RUNNING,
    ES_TASK_READY,     /* what it waited for has happened, but its loop has not come to it */
    ES_TASK_AWAITING,  /* something that has not happened */
    ES_TASK_SUSPENDED, /* a greenlet, of which no more is known */
    ES_TASK_STATES,
} EsTaskState;

extern const char *const es_task_state_names[ES_TASK_STATES];

/* An asyncio task or a greenlet, at one moment. */
typedef struct {
    guint64 address;
    EsTaskState state;
    const EsThreadState *thread; /* that runs it or its loop; NULL if there is none */
    guint64 waiter;              /* the future that a task awaits, or 0 */
    EsChain chain;
} EsTask;

static inline void es_task_clear(EsTask *task)
{
    es_chain_clear(&task->chain);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsTask, es_task_clear)

/* Tries `read_once` until the task's chain is whole or the attempts are used up. FALSE if that
 * finds no task. */
typedef gboolean (*EsTaskReader)(void *reader, guint64 address, EsTask *task);
gboolean es_snapshot_read_task(EsSnapshot *snapshot, EsTaskReader read_once, void *reader,
                               guint64 address, EsTask *task);
