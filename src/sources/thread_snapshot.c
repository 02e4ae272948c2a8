#include "sources/thread_snapshot.h"

#include <unistd.h>

#include "sources/sampler/process.h"
#include "target/cpython/thread_name.h"

typedef struct {
    EsSampled *process; /* NULL unless its memory is open */
    EsWalker walker;
    struct es_walked_frame frames[ES_MAX_DEPTH];
} Snapshot;

static void snapshot_clear(Snapshot *snapshot)
{
    if (snapshot->process)
        close(snapshot->walker.source);
    g_clear_pointer(&snapshot->process, es_sampled_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

static gboolean take(Snapshot *snapshot, const EsFollower *follower, const EsProcess *process,
                     guint64 thread_pointer)
{
    const EsInterpreter *interpreter = &process->interpreter;
    const EsLayout *layout = es_layout_of(interpreter->image, NULL);
    if (!layout)
        return FALSE;
    snapshot->process = es_sampled_new(process->id, layout, follower);
    if (!es_sampled_open(snapshot->process, &snapshot->walker)) {
        g_clear_pointer(&snapshot->process, es_sampled_free);
        return FALSE;
    }
    snapshot->walker.walk.runtime = interpreter->image->cpython_runtime + interpreter->bias;
    snapshot->walker.walk.thread_pointer = thread_pointer;
    es_walker_run(&snapshot->walker, snapshot->frames, es_sampled_read_code, snapshot->process);
    return es_walk_loss(snapshot->walker.walk.outcome) == ES_LOSS_COUNT;
}

EsStack *es_snapshot_stack(const EsFollower *follower, const EsProcess *process,
                           guint64 thread_pointer)
{
    g_auto(Snapshot) snapshot = {NULL};
    if (!take(&snapshot, follower, process, thread_pointer))
        return es_stack_copy(&(EsStack){(const EsFrame *[]){es_marker_frame("[unknown]")}, 1});
    const struct es_walk *walk = &snapshot.walker.walk;
    const EsFrame *frames[ES_MAX_DEPTH + 1];
    guint count = 0;
    if (walk->outcome == ES_WALK_CUT || !walk->depth)
        frames[count++] = es_marker_frame(walk->depth ? "[cut]" : "[no Python frame]");
    for (guint i = walk->depth; i--;)
        frames[count++] = es_sampled_frame(snapshot.process, &snapshot.frames[i], &(guint64){0});
    return es_stack_copy(&(EsStack){frames, count});
}

const char *es_snapshot_name(const EsFollower *follower, const EsProcess *process,
                             guint64 thread_pointer)
{
    g_auto(Snapshot) snapshot = {NULL};
    if (!take(&snapshot, follower, process, thread_pointer))
        return NULL;
    return es_thread_name(&snapshot.walker, snapshot.walker.walk.root_frame);
}
