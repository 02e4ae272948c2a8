#include "sources/probes/names.h"

#include "base/pool.h"
#include "base/units.h"

#include <string.h>

#define LOOK_FOR_ORPHANS_NS (30 * ES_SECOND)

enum {
    MAX_THREADS = 1 << 15,
};

struct EsNames {
    GHashTable *by_id; /* of EsName */
    guint capacity;
    gboolean hides_arguments;
    EsName overflow; /* stands in for any name once the table or the pool is full */
    GQueue threads; /* the one used last comes first; they come and go, so the oldest are dropped */
    guint64 looked_ns; /* for the threads of processes that have ended */
};

static void name_free(gpointer name)
{
    es_text_release(((EsName *)name)->name);
    es_text_release(((EsName *)name)->file);
    es_stack_free(((EsName *)name)->stack);
    g_free(name);
}

EsNames *es_names_new(guint capacity, gboolean hides_arguments)
{
    EsNames *names = g_new(EsNames, 1);
    *names = (EsNames){g_hash_table_new_full(g_int64_hash, g_int64_equal, name_free, NULL),
                       capacity,
                       hides_arguments,
                       {0, es_constant("<unknown>"), es_intern(""), 0}};
    return names;
}

void es_names_free(EsNames *names)
{
    g_hash_table_unref(names->by_id);
    es_stack_free(names->overflow.stack);
    g_free(names);
}

static gboolean is_full(const EsNames *names)
{
    return g_hash_table_size(names->by_id) - names->threads.length >= names->capacity;
}

static const EsName *keep(EsNames *names, EsName name)
{
    EsName *kept = g_memdup2(&name, sizeof name);
    es_text_hold(kept->name);
    es_text_hold(kept->file);
    g_hash_table_add(names->by_id, kept);
    if (kept->tid) {
        kept->recency.data = kept;
        g_queue_push_head_link(&names->threads, &kept->recency);
    }
    if (names->threads.length > MAX_THREADS)
        g_hash_table_remove(names->by_id, g_queue_pop_tail_link(&names->threads)->data);
    return kept;
}

/* Appending the id keeps apart the rows of long names that are equal up to where they were cut. */
static const char *with_id(const char *text, guint64 id)
{
    g_autofree char *marked = g_strdup_printf("%s <cut %016" G_GINT64_MODIFIER "x>", text, id);
    return es_intern(marked);
}

static EsStack *decode_stack(EsNames *names, const struct evalsnoop_name *sent,
                             EsRecording *recording)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    gsize depth = sent->name_size / sizeof(struct evalsnoop_frame);
    if (sent->cut || !depth)
        g_ptr_array_add(frames, (gpointer)es_marker_frame(depth ? "[cut]" : "[no Python frame]"));
    es_recording_lose(recording, ES_LOSS_STACK_CUT, sent->cut != 0);
    while (depth--) {
        struct evalsnoop_frame frame;
        memcpy(&frame, sent->text + depth * sizeof frame, sizeof frame);
        const EsName *function =
            es_names_find(names, frame.function[0] | (guint64)frame.function[1] << 32, recording);
        g_ptr_array_add(frames, (gpointer)es_frame_intern_if_room(
                                    &(EsFrame){function->name, function->file, names->overflow.file,
                                               frame.line, function->line, ES_FRAME_PYTHON}));
    }
    return es_stack_copy(&(EsStack){(const EsFrame *const *)frames->pdata, frames->len});
}

const EsName *es_names_add_thread(EsNames *names, guint64 id, guint64 process, guint tid,
                                  const char *name, const char *kernel_name)
{
    /* If a process rewrites its title, the kernel's name for its threads can show its arguments. */
    if (!name)
        name =
            es_intern_if_room(kernel_name, strcspn(kernel_name, names->hides_arguments ? " " : ""));
    const char *none = names->overflow.file;
    return keep(names, (EsName){id, name ? name : none, none, 0, tid, process});
}

void es_names_add(EsNames *names, const struct es_forwarded *item, EsRecording *recording)
{
    const struct evalsnoop_name *sent = (const void *)(item + 1);
    gsize header = ES_NAME_HEADER_BYTES;
    if (item->size < header || item->size < header + sent->name_size + sent->file_size ||
        (is_full(names) && !item->tid) || es_names_known(names, sent->id))
        return;
    if (item->tid && item->size == header) {
        g_autofree char *kernel_name = g_strndup(sent->text, ES_THREAD_NAME_BYTES);
        es_names_add_thread(names, sent->id, item->process, item->tid, NULL, kernel_name);
        return;
    }
    EsName name = {sent->id,  names->overflow.name, names->overflow.file, sent->line,
                   item->tid, item->process};
    if (sent->kind == EVALSNOOP_NAME_STACK) {
        name.stack = decode_stack(names, sent, recording);
    } else {
        name.name = es_intern_if_room(sent->text, sent->name_size);
        name.file = es_intern_if_room(sent->text + sent->name_size, sent->file_size);
        if (!name.name || !name.file || (sent->cut && es_pool_is_full()))
            return;
        name.name = sent->cut ? with_id(name.name, sent->id) : name.name;
        es_recording_lose(recording, ES_LOSS_NAME_CUT, sent->cut != 0);
    }
    keep(names, name);
}

/* A thread goes at the second look that misses its process, so its last counts still find it. */
void es_names_forget_ended(EsNames *names, GHashTable *followed)
{
    if (es_now_ns() - names->looked_ns < LOOK_FOR_ORPHANS_NS)
        return;
    names->looked_ns = es_now_ns();
    for (GList *at = names->threads.head, *next; at; at = next) {
        EsName *thread = at->data;
        next = at->next;
        gboolean was_orphan = thread->is_orphan;
        thread->is_orphan = !g_hash_table_contains(followed, &thread->process);
        if (was_orphan && thread->is_orphan) {
            g_queue_unlink(&names->threads, at);
            g_hash_table_remove(names->by_id, thread);
        }
    }
}

const EsName *es_names_known(const EsNames *names, guint64 id)
{
    return g_hash_table_lookup(names->by_id, &id);
}

const EsStack *es_names_stack(EsNames *names, guint64 id, EsRecording *recording)
{
    EsName *name = (EsName *)es_names_find(names, id, recording);
    if (!name->stack)
        name->stack =
            es_stack_copy(&(EsStack){(const EsFrame *[]){es_marker_frame("[unknown]")}, 1});
    return name->stack;
}

const EsName *es_names_find(EsNames *names, guint64 id, EsRecording *recording)
{
    EsName *name = g_hash_table_lookup(names->by_id, &id);
    if (name && name->tid) {
        g_queue_unlink(&names->threads, &name->recency);
        g_queue_push_head_link(&names->threads, &name->recency);
    }
    if (name)
        return name;
    es_recording_lose(recording, ES_LOSS_UNNAMED, 1);
    if (is_full(names) || es_pool_is_full())
        return &names->overflow;
    g_autofree char *stand_in = g_strdup_printf("<unknown %016" G_GINT64_MODIFIER "x>", id);
    return keep(names, (EsName){id, es_intern(stand_in), names->overflow.file, 0});
}
