#include "target/cpython/heap/threads.h"

#include "target/arch.h"
#include "target/cpython/heap/objects.h"
#include "target/process/proc.h"

enum {
    MAX_INTERPRETERS = 1024,
    MAX_THREADS = 1 << 16,
    LIST_ATTEMPTS = 8,
    /* A busy thread goes through a few stacks again and again, and so two passes can be torn in the
     * same way. Eight in a row are not. */
    STACK_PASSES = 8,
};

/* `thread_ids` maps the ids in the process's own PID namespace to ours. */
static void learn_thread_ids(EsHeap *heap)
{
    gboolean is_nested = es_proc_inner_pid(heap->pid) != heap->pid;
    g_autoptr(GArray) tids = es_proc_threads(heap->pid);
    g_hash_table_remove_all(heap->thread_ids);
    for (guint i = 0; i < tids->len; i++) {
        guint tid = g_array_index(tids, guint, i);
        g_hash_table_insert(heap->thread_ids, ES_KEY(is_nested ? es_proc_inner_pid(tid) : tid),
                            ES_KEY(tid));
    }
}

static guint our_id(const EsHeap *heap, guint32 inner)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(heap->thread_ids, ES_KEY(inner)));
}

/* Older versions keep no id, and some keep the parent's after a fork. The C library has it too. */
static guint find_tid(EsHeap *heap, const EsThreadState *thread)
{
    static const guint offsets[] = ES_ARCH_PTHREAD_TID_OFFSETS;
    guint offset = heap->at.thread_native_id;
    guint tid = offset ? our_id(heap, es_heap_int(heap, thread->state + offset)) : 0;
    for (gsize i = 0; !tid && thread->pointer && i < G_N_ELEMENTS(offsets); i++)
        tid = our_id(heap, es_heap_int(heap, thread->pointer + offsets[i]));
    return tid;
}

static gboolean add_threads(EsHeap *heap, guint64 interpreter, GArray *threads)
{
    const struct es_layout *layout = heap->walk;
    guint64 state = es_heap_word(heap, interpreter + layout->interpreter_threads);
    for (guint64 previous = 0; state; state = es_heap_word(heap, state + layout->thread_next)) {
        if (threads->len == MAX_THREADS ||
            es_heap_word(heap, state + layout->thread_previous) != previous ||
            es_heap_word(heap, state + layout->thread_interpreter) != interpreter)
            return FALSE;
        EsThreadState thread = {state, interpreter, es_heap_word(heap, state + layout->thread_id)};
        g_array_append_val(threads, thread);
        previous = state;
    }
    return TRUE;
}

static gboolean try_to_list(EsHeap *heap, GArray *interpreters, GArray *threads)
{
    es_heap_refresh(heap);
    g_array_set_size(interpreters, 0);
    g_array_set_size(threads, 0);
    guint64 at = es_heap_word(heap, heap->runtime + heap->walk->runtime_interpreters);
    for (; at; at = es_heap_word(heap, at + heap->walk->interpreter_next)) {
        g_array_append_val(interpreters, at);
        if (interpreters->len == MAX_INTERPRETERS || !add_threads(heap, at, threads))
            return FALSE;
    }
    return TRUE;
}

gboolean es_threads_list(EsHeap *heap, GArray *interpreters, GArray *threads)
{
    gboolean is_whole = FALSE, are_ids_new = FALSE;
    for (guint i = 0; i < LIST_ATTEMPTS && !is_whole; i++)
        is_whole = try_to_list(heap, interpreters, threads);
    for (guint i = 0; i < threads->len; i++) {
        EsThreadState *thread = &g_array_index(threads, EsThreadState, i);
        if (!(thread->tid = find_tid(heap, thread)) && !are_ids_new) {
            learn_thread_ids(heap);
            are_ids_new = TRUE;
            thread->tid = find_tid(heap, thread);
        }
    }
    return is_whole;
}

typedef struct {
    const EsThreadState *thread;
    guint64 root;
} Stack;

static gboolean pass_over_stack(EsHeap *heap, void *source, EsPass *pass)
{
    const struct es_layout *layout = heap->walk;
    const Stack *wanted = source;
    guint64 state = wanted->thread->state;
    /* Once the thread has ended, the state may be another's. */
    if (es_heap_word(heap, state + layout->thread_id) != wanted->thread->pointer)
        return FALSE;
    pass->context = es_heap_word(heap, state + heap->at.thread_context);
    EsCallStack stack = {es_heap_word(heap, state + layout->thread_frame), .root = wanted->root};
    if (layout->thread_has_cframe) {
        stack.cframe = stack.frame;
        if (!es_heap_read(heap, stack.cframe + layout->cframe_frame, &stack.frame,
                          sizeof stack.frame))
            return FALSE;
    }
    return es_pass_over_calls(heap, &stack, pass);
}

void es_thread_read(EsHeap *heap, EsFrameNames *names, const EsThreadState *thread, guint64 root,
                    guint attempts, EsChain *chain)
{
    EsChainReader reader = {pass_over_stack, &(Stack){thread, root}, STACK_PASSES, attempts};
    es_frame_names_refresh(names);
    es_heap_refresh(heap);
    es_chain_read(heap, names, &reader, chain);
}

void es_threads_name(EsHeap *heap, guint64 interpreter, GHashTable *names)
{
    guint64 threading = es_module_globals(heap, interpreter, "threading");
    g_autoptr(GArray) items = es_addresses_new();
    es_dict_items(heap, es_dict_get(heap, threading, "_active"), items);
    for (guint i = 0; i < items->len; i += 2) {
        guint64 thread = es_address_at(items, i + 1);
        const char *name = es_object_text(heap, es_object_attribute(heap, thread, "_name"));
        if (name)
            g_hash_table_insert(names, ES_KEY(es_int_value(heap, es_address_at(items, i))),
                                (gpointer)name);
    }
}

const char *es_thread_plain_name(const EsHeap *heap, const EsThreadState *thread)
{
    g_autofree char *of_kernel = es_proc_thread_name(heap->pid, thread->tid);
    return es_intern(thread->tid == heap->pid ? "MainThread" : of_kernel);
}

guint64 es_thread_gil(EsHeap *heap, const EsThreadState *thread)
{
    return heap->at.runtime_gil
               ? heap->runtime + heap->at.runtime_gil
               : es_heap_word(heap, thread->interpreter + heap->at.interpreter_gil);
}

gboolean es_thread_holds_gil(EsHeap *heap, const EsThreadState *thread)
{
    guint64 gil = es_thread_gil(heap, thread);
    return es_heap_int(heap, gil + heap->at.gil_locked) == 1 &&
           es_heap_word(heap, gil + heap->at.gil_holder) == thread->state;
}

guint64 es_thread_loop(EsHeap *heap, const EsThreadState *thread)
{
    if (heap->at.thread_loop)
        return es_heap_word(heap, thread->state + heap->at.thread_loop);
    guint64 dict = es_heap_word(heap, thread->state + heap->at.thread_dict);
    guint64 loop = es_dict_get(heap, dict, "__asyncio_running_event_loop__");
    return es_object_is(heap, loop, "_RunningLoopHolder") ? es_object_field(heap, loop) : loop;
}
