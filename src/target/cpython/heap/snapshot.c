#include "target/cpython/heap/snapshot.h"

#include "target/cpython/heap/rings.h"

enum {
    READS_PER_NAMING = 64,
};

const char *const es_task_state_names[] = {
    [ES_TASK_RUNNING] = "running",
    [ES_TASK_READY] = "ready",
    [ES_TASK_AWAITING] = "awaiting",
    [ES_TASK_SUSPENDED] = "suspended",
};

EsSnapshot *es_snapshot_open(guint pid, const EsInterpreter *interpreter, guint attempts,
                             GError **error)
{
    EsHeap *heap = es_heap_open(pid, interpreter, error);
    if (!heap)
        return NULL;
    EsSnapshot snapshot = {
        heap,     es_frame_names_new(heap), es_ring_cache_new(heap),
        attempts, es_addresses_new(),       g_array_new(FALSE, FALSE, sizeof(EsThreadState))};
    return g_memdup2(&snapshot, sizeof snapshot);
}

void es_snapshot_free(EsSnapshot *snapshot)
{
    g_array_unref(snapshot->threads);
    g_array_unref(snapshot->interpreters);
    es_memory_cache_free(snapshot->ring_cache);
    es_frame_names_free(snapshot->names);
    es_heap_free(snapshot->heap);
    g_free(snapshot);
}

void es_snapshot_begin(EsSnapshot *snapshot)
{
    es_heap_begin(snapshot->heap);
    es_frame_names_refresh(snapshot->names);
    snapshot->losses[ES_LOSS_LIST_BROKEN] +=
        !es_threads_list(snapshot->heap, snapshot->interpreters, snapshot->threads);
}

void es_snapshot_take_losses(EsSnapshot *snapshot, EsRecording *recording)
{
    snapshot->losses[ES_LOSS_LIST_BROKEN] += !es_heap_spend(snapshot->heap, 0);
    for (EsLoss reason = 0; reason < ES_LOSS_COUNT; reason++) {
        es_recording_lose(recording, reason, snapshot->losses[reason]);
        snapshot->losses[reason] = 0;
    }
}

GPtrArray *es_snapshot_frames(EsSnapshot *snapshot, const EsChain *chain)
{
    snapshot->losses[ES_LOSS_STACK_CUT] += chain->is_cut;
    snapshot->losses[ES_LOSS_STACK_UNKNOWN] += chain->outcome == ES_CHAIN_UNREADABLE;
    return es_chain_marked(chain);
}

gboolean es_snapshot_read_task(EsSnapshot *snapshot, EsTaskReader read_once, void *reader,
                               guint64 address, EsTask *task)
{
    if (++snapshot->reads % READS_PER_NAMING == 0)
        es_frame_names_refresh(snapshot->names);
    for (guint attempt = 1; read_once(reader, address, task); attempt++) {
        if (task->chain.outcome == ES_CHAIN_WHOLE || attempt >= snapshot->attempts)
            return TRUE;
        es_task_clear(task);
    }
    return FALSE;
}
