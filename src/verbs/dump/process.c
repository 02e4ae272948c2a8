#include "verbs/dump/process.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "sources/snapshot/native_stack.h"
#include "target/cpython/heap/greenlets.h"
#include "target/cpython/heap/labels.h"
#include "target/process/service.h"
#include "verbs/dump/cycles.h"
#include "verbs/dump/source_lines.h"

enum {
    ATTEMPTS = 8,
};

typedef struct {
    guint64 id;
    const EsDumpConfig *config;
    EsRecording *recording;
    EsSnapshot *snapshot;
    EsHeap *heap;
    EsNativeStacks *natives; /* NULL without --native */
} Dump;

/* What a row says of a thread, a task or a greenlet, besides its frames. */
typedef struct {
    const char *name, *state, *label;
    guint64 address;
    guint tid, mark;
} Facts;

static void add_row(const Dump *dump, const EsSchema *schema, const Facts *facts,
                    const GPtrArray *frames)
{
    EsStack stack = {(const EsFrame *const *)frames->pdata, frames->len};
    EsCell row[ES_DUMP_COUNT + 1] = {
        [ES_PROCESS_COLUMN].number = dump->id,
        [ES_DUMP_NAME].text = facts->name,
        [ES_DUMP_ID].number = facts->address,
        [ES_DUMP_TID].number = facts->tid,
        [ES_DUMP_STATE].text = es_intern(facts->state),
        [ES_DUMP_LABEL].text = facts->label,
        [ES_DUMP_FRAMES].stack = &stack,
        [ES_DUMP_MARK].number = facts->mark,
    };
    row[schema->rank].number = 1;
    es_table_add(es_recording_table(dump->recording, schema), row);
}

static const char *label_of(const Dump *dump, const EsChain *chain)
{
    const char *name = dump->config->label;
    return name ? es_label_in(dump->heap, chain->context, name) : es_intern("");
}

/* Threads */

const char *es_dump_thread_state(guint pid, guint tid)
{
    switch (es_proc_thread_state(pid, tid)) {
    case 'R':
        return "running";
    case 'T':
    case 't':
        return "stopped";
    case 'D':
        return "in uninterruptible sleep";
    case 'S':
        return "sleeping";
    default:
        return "ended";
    }
}

static const char *state_of(const Dump *dump, const EsThreadState *thread, const EsThreadHalt *halt)
{
    const char *state = es_dump_thread_state(dump->heap->pid, thread->tid);
    if (strcmp(state, "sleeping") != 0)
        return state;
    gboolean awaits_gil =
        halt && halt->call == SYS_futex && thread->state &&
        halt->argument - es_thread_gil(dump->heap, thread) < (guint64)dump->heap->at.gil_bytes;
    return awaits_gil ? "waiting for the GIL" : state;
}

static const char *name_of(const Dump *dump, const EsThreadState *thread, GHashTable *names)
{
    const char *name = thread->state ? g_hash_table_lookup(names, ES_KEY(thread->pointer)) : NULL;
    return name ? name : es_thread_plain_name(dump->heap, thread);
}

/* Returns its frames, and sets its state and its label. A thread that Python does not know has no
 * `state`. */
static GPtrArray *read_thread(const Dump *dump, const EsThreadState *thread, Facts *facts)
{
    g_autoptr(GPtrArray) frames = NULL;
    for (guint attempt = 1; !frames; attempt++) {
        EsThreadHalt halt;
        gboolean is_halted = es_proc_thread_halt(dump->heap->pid, thread->tid, &halt);
        facts->state = state_of(dump, thread, is_halted && !facts->mark ? &halt : NULL);
        g_auto(EsChain) chain = {ES_CHAIN_WHOLE};
        if (thread->state)
            es_thread_read(dump->heap, dump->snapshot->names, thread, 0, ATTEMPTS, &chain);
        else
            chain.frames = g_ptr_array_new();
        facts->label = label_of(dump, &chain);
        gboolean is_whole = !dump->natives;
        if (dump->natives && is_halted)
            frames = es_native_stack(dump->natives, thread->tid, &halt, &chain, &is_whole);
        if (frames) {
            dump->snapshot->losses[ES_LOSS_STACK_CUT] += chain.is_cut;
        } else if (!dump->natives || attempt == ATTEMPTS) {
            frames = es_snapshot_frames(dump->snapshot, &chain);
            if (dump->natives)
                g_ptr_array_insert(frames, 0, (gpointer)es_marker_frame("[native frames cut]"));
        }
        dump->snapshot->losses[ES_LOSS_NATIVE_CUT] += frames && !is_whole;
    }
    return g_steal_pointer(&frames);
}

/* A thread keeps its state in an interpreter that it has left, and a new thread's state is made
 * before the thread is. Neither has any frames. */
static gboolean has_frames(const Dump *dump, const EsThreadState *thread)
{
    g_auto(EsChain) chain = {0};
    es_thread_read(dump->heap, dump->snapshot->names, thread, 0, 1, &chain);
    return chain.frames->len || chain.outcome != ES_CHAIN_WHOLE;
}

/* The states that have frames, and one entry for each of the other threads of the process. */
static GArray *choose_threads(const Dump *dump, const GArray *tids)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(EsThreadState));
    g_autoptr(GHashTable) busy = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) idle = g_hash_table_new(NULL, NULL);
    const GArray *states = dump->snapshot->threads;
    for (guint i = 0; i < states->len; i++) {
        EsThreadState *thread = &g_array_index(states, EsThreadState, i);
        gboolean is_busy = has_frames(dump, thread);
        g_hash_table_insert(is_busy ? busy : idle, ES_KEY(thread->tid), thread);
        if (is_busy)
            g_array_append_vals(chosen, thread, 1);
    }
    for (guint i = 0; i < tids->len; i++) {
        EsThreadState bare = {.tid = g_array_index(tids, guint, i)};
        const EsThreadState *known = g_hash_table_lookup(idle, ES_KEY(bare.tid));
        if (!g_hash_table_contains(busy, ES_KEY(bare.tid)))
            g_array_append_vals(chosen, known ? known : &bare, 1);
    }
    return chosen;
}

static void add_threads(const Dump *dump, const GArray *tids)
{
    EsHeap *heap = dump->heap;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    const GArray *interpreters = dump->snapshot->interpreters;
    for (guint i = 0; i < interpreters->len; i++) /* the oldest is last, and its names win */
        es_threads_name(heap, es_address_at(interpreters, i), names);
    g_autoptr(GArray) threads = choose_threads(dump, tids);
    /* The GIL is read just once, so that it has one holder. */
    g_autofree Facts *facts = g_new0(Facts, threads->len);
    es_heap_refresh(heap);
    for (guint i = 0; i < threads->len; i++) {
        const EsThreadState *thread = &g_array_index(threads, EsThreadState, i);
        facts[i] = (Facts){.address = thread->state,
                           thread->tid,
                           thread->state && es_thread_holds_gil(heap, thread)};
    }
    for (guint i = 0; i < threads->len; i++) {
        const EsThreadState *thread = &g_array_index(threads, EsThreadState, i);
        facts[i].name = name_of(dump, thread, names);
        g_autoptr(GPtrArray) frames = read_thread(dump, thread, &facts[i]);
        if (!thread->tid || strcmp(facts[i].state, "ended") != 0)
            add_row(dump, &es_dump_threads_schema, &facts[i], frames);
    }
}

/* Tasks and greenlets */

static Facts facts_of(const Dump *dump, const EsTask *task, const char *name)
{
    return (Facts){name, es_task_state_names[task->state], label_of(dump, &task->chain),
                   task->address, task->thread ? task->thread->tid : 0};
}

static void add_waits(const Dump *dump, const GArray *tasks, const GArray *waits)
{
    for (guint i = 0; i < waits->len; i++) {
        const EsWait *wait = &g_array_index(waits, EsWait, i);
        EsCell row[] = {
            [ES_PROCESS_COLUMN].number = dump->id,
            [ES_AWAIT_WAITER].number = g_array_index(tasks, EsTask, wait->waiter).address,
            [ES_AWAIT_AWAITED].number = g_array_index(tasks, EsTask, wait->awaited).address,
            [ES_AWAIT_COUNT].number = 1,
        };
        es_table_add(es_recording_table(dump->recording, &es_dump_awaits_schema), row);
    }
}

static void add_tasks(const Dump *dump)
{
    g_autoptr(EsTasks) reader = es_tasks_new(dump->snapshot);
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(EsTask));
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(Facts));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_array_set_clear_func(tasks, (GDestroyNotify)es_task_clear);
    for (guint i = 0, count = es_tasks_list(reader); i < count; i++) {
        guint64 address = es_tasks_entry(reader, i);
        EsTask task;
        if (!g_hash_table_add(seen, ES_KEY(address)) || !es_task_read(reader, address, &task))
            continue;
        Facts found = facts_of(dump, &task, es_task_name(dump->heap, address));
        g_array_append_val(facts, found);
        g_array_append_val(tasks, task);
    }
    g_autoptr(GArray) waits = es_waits_among(dump->heap, tasks);
    g_autofree guint *cycles = es_number_cycles(tasks->len, waits);
    add_waits(dump, tasks, waits);
    for (guint i = 0; i < tasks->len; i++) {
        g_autoptr(GPtrArray) frames =
            es_snapshot_frames(dump->snapshot, &g_array_index(tasks, EsTask, i).chain);
        g_array_index(facts, Facts, i).mark = cycles[i];
        add_row(dump, &es_dump_tasks_schema, &g_array_index(facts, Facts, i), frames);
    }
}

static void add_greenlets(const Dump *dump)
{
    g_autoptr(EsGreenlets) reader = es_greenlets_new(dump->snapshot);
    const GArray *addresses = es_greenlets_list(reader);
    for (guint i = 0; i < addresses->len; i++) {
        g_auto(EsTask) greenlet = {0};
        if (!es_greenlet_read(reader, es_address_at(addresses, i), &greenlet))
            continue;
        Facts facts = facts_of(dump, &greenlet, es_greenlet_name(dump->heap, greenlet.address));
        g_autoptr(GPtrArray) frames = es_snapshot_frames(dump->snapshot, &greenlet.chain);
        add_row(dump, &es_dump_greenlets_schema, &facts, frames);
    }
}

EsRecording *es_dump_process(guint64 id, const EsInterpreter *interpreter,
                             const EsDumpConfig *config, GError **error)
{
    guint pid = es_pid_of(id);
    g_autofree char *command = es_proc_command(pid);
    g_auto(EsService) service = es_service_of(pid);
    g_autoptr(EsSnapshot) snapshot = es_snapshot_open(pid, interpreter, ATTEMPTS, error);
    if (!snapshot)
        return NULL;
    g_autoptr(EsRecording) recording = es_recording_new(&es_dump_verb.contents);
    g_autoptr(EsNativeStacks) natives =
        config->native ? es_native_stacks_new(snapshot->heap) : NULL;
    Dump dump = {id, config, recording, snapshot, snapshot->heap, natives};
    /* These come first, or a thread that begins in between would seem not to be Python's. */
    g_autoptr(GArray) tids = es_proc_threads(pid);
    es_snapshot_begin(snapshot);
    add_threads(&dump, tids);
    add_tasks(&dump);
    add_greenlets(&dump);
    if (!es_heap_is_there(snapshot->heap)) {
        es_set_error(error, ES_ERROR_FAILED, NULL, "it ended while it was being read");
        return NULL;
    }
    es_snapshot_take_losses(snapshot, recording);
    es_service_set(
        &es_recording_add_process(recording, id, command, interpreter->image->runtime)->service,
        &service);
    es_dump_add_source(recording, id);
    return g_steal_pointer(&recording);
}
