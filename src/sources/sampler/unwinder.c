#include "sources/sampler/unwinder.h"

#include "base/signals.h"

enum {
    JOBS_PER_DISPATCH = 64,
    MAX_WAITING_BYTES = 64 << 20,
};

typedef struct {
    EsUnwound unwound;
    EsCodeMap *map; /* for the main thread alone */
    EsCodeRegions *regions;
    guint64 unmapped; /* an address that lay in none of the regions, or 0 */
    gboolean is_retry;
    gsize size;
} Job;

struct EsUnwinder {
    GSource watch; /* first, so that the two convert; it is ready when a job is done */
    EsUnwoundHandler handle;
    void *context;
    GThread *thread; /* NULL if none could be started */
    GAsyncQueue *to_do, *done;
    gsize waiting_bytes;
};

static Job last_job; /* tells the thread to end */

static void job_free(gpointer data)
{
    Job *job = data;
    g_free(job->unwound.machine);
    g_free(job->unwound.record);
    g_array_unref(job->unwound.natives);
    g_array_unref(job->regions);
    g_free(job);
}

static void run(EsUnwinder *unwinder, Job *job)
{
    static GMutex binaries; /* guards the opened binaries, which all unwinders share */
    EsUnwound *unwound = &job->unwound;
    g_mutex_lock(&binaries);
    unwound->is_whole = es_unwind(job->regions, unwound->machine, unwound->record->jit != ES_JIT_NO,
                                  unwound->natives, &job->unmapped);
    g_mutex_unlock(&binaries);
    g_async_queue_push(unwinder->done, job);
    g_source_set_ready_time(&unwinder->watch, 0);
}

static gpointer work(gpointer context)
{
    EsUnwinder *unwinder = context;
    for (Job *job; (job = g_async_queue_pop(unwinder->to_do)) != &last_job;)
        run(unwinder, job);
    return NULL;
}

static void submit(EsUnwinder *unwinder, Job *job)
{
    g_clear_pointer(&job->regions, g_array_unref);
    job->regions = es_code_map_regions(job->map);
    g_array_set_size(job->unwound.natives, 0);
    if (unwinder->thread)
        g_async_queue_push(unwinder->to_do, job);
    else
        run(unwinder, job);
}

static void conclude(EsUnwinder *unwinder, Job *job)
{
    /* An outer frame may be in code that was mapped after the list was read. */
    if (job->unmapped && !job->is_retry && es_code_map_refresh(job->map, job->unmapped)) {
        job->is_retry = TRUE;
        submit(unwinder, job);
        return;
    }
    GArray *natives = job->unwound.natives;
    for (guint i = 0; i < natives->len; i++)
        es_code_map_name(job->map, &g_array_index(natives, EsNativeFrame, i).code);
    unwinder->handle(&job->unwound, unwinder->context);
    unwinder->waiting_bytes -= job->size;
    job_free(job);
}

/* A few jobs at a time, so that news of processes does not wait behind a backlog. */
static gboolean dispatch(GSource *watch, GSourceFunc unused, gpointer no_data)
{
    EsUnwinder *unwinder = (EsUnwinder *)watch;
    g_source_set_ready_time(watch, -1);
    Job *job;
    for (int i = 0; i < JOBS_PER_DISPATCH && (job = g_async_queue_try_pop(unwinder->done)); i++)
        conclude(unwinder, job);
    if (g_async_queue_length(unwinder->done) > 0)
        g_source_set_ready_time(watch, 0);
    return G_SOURCE_CONTINUE;
}

EsUnwinder *es_unwinder_new(EsUnwoundHandler handle, void *context)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    EsUnwinder *unwinder = (EsUnwinder *)g_source_new(&functions, sizeof *unwinder);
    unwinder->handle = handle;
    unwinder->context = context;
    unwinder->to_do = g_async_queue_new_full(job_free);
    unwinder->done = g_async_queue_new_full(job_free);
    g_source_attach(&unwinder->watch, NULL);
    /* Signals are for the main thread. A new thread inherits the mask. */
    g_auto(EsBlockedSignals) blocked G_GNUC_UNUSED = es_signals_block();
    unwinder->thread = g_thread_try_new("unwinder", work, unwinder, NULL);
    return unwinder;
}

void es_unwinder_free(EsUnwinder *unwinder)
{
    if (unwinder->thread) {
        g_async_queue_push_front(unwinder->to_do, &last_job);
        g_thread_join(unwinder->thread);
    }
    g_async_queue_unref(unwinder->to_do);
    g_async_queue_unref(unwinder->done);
    g_source_destroy(&unwinder->watch);
    g_source_unref(&unwinder->watch);
}

gboolean es_unwinder_is_full(const EsUnwinder *unwinder)
{
    return unwinder->waiting_bytes > MAX_WAITING_BYTES;
}

void es_unwinder_add(EsUnwinder *unwinder, EsCodeMap *map, const struct es_machine_record *machine,
                     const struct es_stack_record *record)
{
    gsize machine_size = offsetof(struct es_machine_record, stack) + machine->stack_size;
    gsize record_size =
        offsetof(struct es_stack_record, frames) + record->depth * sizeof *record->frames;
    Job *job = g_new(Job, 1);
    *job = (Job){{g_memdup2(machine, machine_size), g_memdup2(record, record_size),
                  g_array_new(FALSE, FALSE, sizeof(EsNativeFrame))},
                 map,
                 .size = machine_size + record_size};
    unwinder->waiting_bytes += job->size;
    es_code_map_refresh(map, machine->registers[ES_REGISTER_IP]);
    submit(unwinder, job);
}

void es_unwinder_finish(EsUnwinder *unwinder)
{
    while (unwinder->waiting_bytes)
        conclude(unwinder, g_async_queue_pop(unwinder->done));
}
