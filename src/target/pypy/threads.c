/* A stack changes faster than it can be read, so one pass may find a stack that never existed. As
 * for CPython, several passes must agree, and where they do not the stack ends in "[changing]".
 * Calls that are inlined into the innermost trace are the exception. They all follow from one
 * address, so those of any one pass did exist together. */
#include "target/pypy/threads.h"

#include <fcntl.h>
#include <unistd.h>

#include "target/arch.h"
#include "target/pypy/layout.h"
#include "target/pypy/walker.h"

enum {
    MAX_THREADS = 1 << 16,
    PASSES = 6,
    ATTEMPTS = 8,
    TRIES = 12, /* for one pass */
};

struct EsPyPyThreads {
    guint pid;
    EsPyPyWalker walker;
    EsSighting sighting;
    GHashTable *pointers; /* our id for a thread -> its thread pointer */
    GHashTable *names;    /* the key of some code -> its frame, or NULL */
    guint64 searched_slots;
    guint64 losses[ES_LOSS_COUNT];
};

typedef struct {
    struct es_walked_frame frames[ES_MAX_DEPTH]; /* innermost first */
    guint depth;
    guint inlined; /* how many of the frames are inlined into the innermost trace */
    gboolean is_cut;
} Pass;

static guint64 read_word(const EsPyPyThreads *threads, guint64 address)
{
    guint64 word;
    return es_memory_read(threads->walker.source, address, &word, sizeof word) ? word : 0;
}

/* Of a block's fields, the thread pointer is the one that points to itself. `tids` maps the ids in
 * the process's own PID namespace to ours. */
static void add_thread(EsPyPyThreads *threads, guint64 block, GHashTable *tids)
{
    static const guint offsets[] = ES_ARCH_PTHREAD_TID_OFFSETS;
    for (guint at = ES_PYPY_THREAD_NEXT + 8; at < threads->walker.layout->thread_stack; at += 8) {
        guint64 pointer = read_word(threads, block + at);
        gpointer tid = NULL;
        if (!pointer || read_word(threads, pointer) != pointer)
            continue;
        for (gsize i = 0; !tid && i < G_N_ELEMENTS(offsets); i++)
            tid = g_hash_table_lookup(tids,
                                      GUINT_TO_POINTER(read_word(threads, pointer + offsets[i])));
        if (tid)
            g_hash_table_insert(threads->pointers, tid, GSIZE_TO_POINTER(pointer));
    }
}

static gboolean try_to_list(EsPyPyThreads *threads, GHashTable *tids)
{
    guint64 in_file = threads->walker.layout->threads;
    guint64 head = threads->walker.walk.runtime + in_file, previous = head;
    for (guint count = 0; count < MAX_THREADS; count++) {
        guint64 block = read_word(threads, previous + ES_PYPY_THREAD_NEXT);
        if (block == head || block == in_file)
            return TRUE;
        if (read_word(threads, block + ES_PYPY_THREAD_PREVIOUS) != previous)
            return FALSE;
        add_thread(threads, block, tids);
        previous = block;
    }
    return FALSE;
}

static void list_threads(EsPyPyThreads *threads)
{
    gboolean is_nested = es_proc_inner_pid(threads->pid) != threads->pid, is_whole = FALSE;
    g_autoptr(GArray) ours = es_proc_threads(threads->pid);
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ours->len; i++) {
        guint tid = g_array_index(ours, guint, i), inner = is_nested ? es_proc_inner_pid(tid) : tid;
        if (inner)
            g_hash_table_insert(tids, GUINT_TO_POINTER(inner), GUINT_TO_POINTER(tid));
    }
    for (guint i = 0; i < ATTEMPTS && !is_whole; i++)
        is_whole = try_to_list(threads, tids);
    threads->losses[ES_LOSS_LIST_BROKEN] += !is_whole;
}

EsPyPyThreads *es_pypy_threads_open(guint pid, const EsInterpreter *interpreter, GError **error)
{
    const struct es_pypy_layout *layout = es_pypy_layout_of(interpreter->image, error);
    int memory = layout ? es_proc_open_memory(pid, O_RDONLY, error) : -1;
    if (memory < 0)
        return NULL;
    EsPyPyThreads *threads = g_new0(EsPyPyThreads, 1);
    threads->pid = pid;
    threads->walker = (EsPyPyWalker){
        {.runtime = interpreter->bias}, layout, es_memory_read, memory, &threads->sighting};
    threads->pointers = g_hash_table_new(NULL, NULL);
    threads->names = g_hash_table_new(NULL, NULL);
    list_threads(threads);
    return threads;
}

void es_pypy_threads_free(EsPyPyThreads *threads)
{
    close(threads->walker.source);
    g_hash_table_unref(threads->pointers);
    g_hash_table_unref(threads->names);
    g_free(threads);
}

gboolean es_pypy_threads_are_there(const EsPyPyThreads *threads)
{
    return read_word(threads, threads->walker.walk.runtime + threads->walker.layout->threads) != 0;
}

guint64 es_pypy_thread_ident(const EsPyPyThreads *threads, guint tid)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(threads->pointers, GUINT_TO_POINTER(tid)));
}

/* Passes */

/* `is_seen` is cleared once a sighting has failed. The innermost trace is then left out. */
static gboolean try_pass(EsPyPyThreads *threads, guint tid, gboolean *is_seen, Pass *pass)
{
    EsPyPyWalker *walker = &threads->walker;
    EsSighting *sighting = &threads->sighting;
    if (!(*is_seen = *is_seen && es_sighting_take(threads->pid, tid, sighting)))
        sighting->sp = sighting->ip = sighting->size = 0;
    walker->walk.stack_pointer = sighting->sp;
    walker->walk.instruction_pointer = sighting->ip;
    es_pypy_walker_run(walker, pass->frames);
    pass->depth = walker->walk.depth;
    pass->inlined = MIN(walker->state.innermost_inlined, pass->depth);
    pass->is_cut = walker->walk.outcome == ES_WALK_CUT;
    return walker->walk.outcome <= ES_WALK_COMPLETE;
}

/* The head of the stack is not in a sighting, so it is read later, and the two do not fit if the
 * thread has called or returned since. If they never do, the walk goes on without sightings. */
static gboolean make_pass(EsPyPyThreads *threads, guint tid, gboolean *is_seen, Pass *pass)
{
    for (guint i = 0; i < TRIES; i++) {
        if (try_pass(threads, tid, is_seen, pass))
            return TRUE;
    }
    *is_seen = FALSE;
    return FALSE;
}

/* How many of their outermost frames two passes have in common. */
static guint count_common(const Pass *a, const Pass *b)
{
    guint count = 0;
    while (count < MIN(a->depth, b->depth) &&
           a->frames[a->depth - 1 - count].code == b->frames[b->depth - 1 - count].code)
        count++;
    return count;
}

/* Fills `first`, and returns how many of its outermost frames can be believed, or -1. */
static int make_passes(EsPyPyThreads *threads, guint tid, gboolean *is_seen, Pass *first,
                       gboolean *is_whole)
{
    if (!make_pass(threads, tid, is_seen, first))
        return -1;
    guint believed = first->depth, settled = first->depth - first->inlined;
    *is_whole = TRUE;
    g_autofree Pass *pass = g_new(Pass, 1);
    for (guint i = 1; i < PASSES; i++) {
        if (!make_pass(threads, tid, is_seen, pass))
            return -1;
        guint common = count_common(first, pass);
        believed = MIN(believed, common);
        *is_whole &= common >= settled && pass->depth - pass->inlined == settled;
    }
    *is_whole &= *is_seen || !threads->walker.state.is_in_trace;
    return (int)(*is_whole ? first->depth : believed);
}

/* Names */

static const EsFrame *find_name(EsPyPyThreads *threads, guint64 key)
{
    gpointer known = NULL;
    EsPyPyCode code;
    if (g_hash_table_lookup_extended(threads->names, GSIZE_TO_POINTER(key), NULL, &known))
        return known;
    if (es_pypy_walker_read_code(&threads->walker, key, &threads->searched_slots, &code)) {
        threads->losses[ES_LOSS_NAME_CUT] += code.is_cut;
        known = (gpointer)es_frame_intern_if_room(
            &(EsFrame){code.name, code.file, es_intern(""), .first_line = code.first_line});
    }
    g_hash_table_insert(threads->names, GSIZE_TO_POINTER(key), known);
    return known;
}

static void add_frame(EsPyPyThreads *threads, GPtrArray *frames,
                      const struct es_walked_frame *walked)
{
    const EsFrame *found = find_name(threads, walked->code);
    const char *none = es_intern("");
    EsFrame frame = found ? *found : (EsFrame){es_constant("<unknown function>"), none, none};
    threads->losses[ES_LOSS_UNNAMED] += !found;
    if (walked->position == ES_PYPY_COMPILED)
        frame.kind = ES_FRAME_JIT;
    if (frames->len || !es_pypy_is_launcher(frame.file))
        g_ptr_array_add(frames, (gpointer)es_frame_intern_if_room(&frame));
}

GPtrArray *es_pypy_thread_frames(EsPyPyThreads *threads, guint tid)
{
    g_autofree Pass *pass = g_new0(Pass, 1), *best = g_new0(Pass, 1);
    gboolean is_seen = TRUE, is_whole = !es_pypy_thread_ident(threads, tid);
    int most = is_whole ? 0 : -1;
    threads->walker.walk.thread_pointer = es_pypy_thread_ident(threads, tid);
    for (guint i = 0; i < ATTEMPTS && !is_whole; i++) {
        int believed = make_passes(threads, tid, &is_seen, pass, &is_whole);
        is_whole &= believed >= 0;
        if (is_whole || believed > most) {
            most = believed;
            *best = *pass;
        }
    }
    GPtrArray *frames = g_ptr_array_new();
    if (best->is_cut)
        g_ptr_array_add(frames, (gpointer)es_marker_frame("[cut]"));
    for (int i = 0; i < most; i++)
        add_frame(threads, frames, &best->frames[best->depth - 1 - i]);
    const char *ending = most < 0      ? "[unknown]"
                         : !is_whole   ? "[changing]"
                         : frames->len ? NULL
                                       : "[no Python frame]";
    if (ending)
        g_ptr_array_add(frames, (gpointer)es_marker_frame(ending));
    threads->losses[ES_LOSS_STACK_CUT] += best->is_cut;
    threads->losses[ES_LOSS_STACK_UNKNOWN] += most < 0;
    return frames;
}

void es_pypy_threads_take_losses(EsPyPyThreads *threads, EsRecording *recording)
{
    for (EsLoss reason = 0; reason < ES_LOSS_COUNT; reason++) {
        es_recording_lose(recording, reason, threads->losses[reason]);
        threads->losses[reason] = 0;
    }
}
