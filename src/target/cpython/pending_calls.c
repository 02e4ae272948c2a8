#include "target/cpython/pending_calls.h"

#include <string.h>

#include "target/process/proc.h"

enum {
    MAX_THREADS = 1 << 16,
    MUTEX_STATES = 4, /* a PyMutex has two bits: it is locked, and it has waiters */
};

/* These two give all ones for memory that cannot be read, which no check below accepts. */
static guint64 read_word(const EsCallQueue *queue, guint64 address)
{
    guint64 value;
    return es_memory_read(queue->memory, address, &value, sizeof value) ? value : G_MAXUINT64;
}

static guint32 read_int(const EsCallQueue *queue, guint64 address)
{
    guint32 value;
    return es_memory_read(queue->memory, address, &value, sizeof value) ? value : G_MAXUINT32;
}

static guint32 read_field(const EsCallQueue *queue, guint32 offset)
{
    return read_int(queue, queue->interpreter + offset);
}

static gboolean write_field(const EsCallQueue *queue, guint32 offset, guint32 value)
{
    return es_memory_write(queue->memory, queue->interpreter + offset, &value, sizeof value);
}

static guint32 length_of(const EsCallQueue *queue)
{
    guint32 capacity = queue->layout->pending.capacity;
    return (queue->next + capacity - queue->first) % capacity;
}

static guint64 entry_at(const EsCallQueue *queue, guint32 index)
{
    const EsPendingLayout *at = &queue->layout->pending;
    return queue->interpreter + at->calls + (guint64)(index % at->capacity) * at->call_bytes;
}

static gboolean read_indices(EsCallQueue *queue)
{
    const EsPendingLayout *at = &queue->layout->pending;
    queue->first = read_field(queue, at->first);
    queue->next = read_field(queue, at->next);
    return queue->first < at->capacity && queue->next < at->capacity;
}

/* The lock is a semaphore, which in glibc and in musl begins with its value. */
static EsQueueState inspect_with_semaphore(const EsCallQueue *queue)
{
    const EsPendingLayout *at = &queue->layout->pending;
    guint64 lock = read_word(queue, queue->interpreter + at->lock_pointer);
    guint32 value = read_int(queue, lock) & G_MAXINT32;
    if (value > 1 || read_field(queue, at->calls_to_do) > 1 || read_field(queue, at->breaker) > 1)
        return ES_QUEUE_STRANGE;
    return value ? ES_QUEUE_OPEN : ES_QUEUE_BUSY;
}

static EsQueueState inspect_with_mutex(const EsCallQueue *queue)
{
    const EsPendingLayout *at = &queue->layout->pending;
    guint8 mutex = read_field(queue, at->mutex);
    guint32 count = read_field(queue, at->count);
    if (mutex >= MUTEX_STATES || read_field(queue, at->limit) != at->capacity)
        return ES_QUEUE_STRANGE;
    if (mutex || count == at->capacity)
        return ES_QUEUE_BUSY;
    return count == length_of(queue) ? ES_QUEUE_OPEN : ES_QUEUE_STRANGE;
}

EsQueueState es_call_queue_inspect(EsCallQueue *queue)
{
    const EsPendingLayout *at = &queue->layout->pending;
    const struct es_layout *walk = &queue->layout->walk;
    guint32 initialized = read_int(queue, queue->runtime + at->runtime_initialized);
    if (initialized > 1)
        return ES_QUEUE_STRANGE;
    if (read_word(queue, queue->runtime + at->runtime_finalizing))
        return ES_QUEUE_CLOSED;
    if (!initialized)
        return ES_QUEUE_UNBORN;
    queue->interpreter = read_word(queue, queue->runtime + at->runtime_main);
    guint64 thread = read_word(queue, queue->interpreter + walk->interpreter_threads);
    if (!thread)
        return ES_QUEUE_BUSY;
    if (read_word(queue, thread + walk->thread_interpreter) != queue->interpreter ||
        !read_indices(queue))
        return ES_QUEUE_STRANGE;
    EsQueueState state = at->mutex ? inspect_with_mutex(queue) : inspect_with_semaphore(queue);
    return state == ES_QUEUE_OPEN && length_of(queue) == at->capacity - 1 ? ES_QUEUE_BUSY : state;
}

gboolean es_call_queue_holds(const EsCallQueue *queue, const EsPendingCall *call)
{
    EsCallQueue now = *queue;
    guint32 length = read_indices(&now) ? length_of(&now) : 0;
    for (guint32 i = 0; i < length; i++) {
        EsPendingCall entry;
        if (es_memory_read(now.memory, entry_at(&now, now.first + i), &entry, sizeof entry) &&
            memcmp(&entry, call, sizeof entry) == 0)
            return TRUE;
    }
    return FALSE;
}

/* This process may be killed between any two writes. The entry means nothing until the index covers
 * it. If only the count is then missing, the entry runs in place of the next that is pushed, and
 * its function has to add one to the count. */
gboolean es_call_queue_push(const EsCallQueue *queue, const EsPendingCall *call)
{
    const EsPendingLayout *at = &queue->layout->pending;
    const guint64 entry[] = {call->function, call->argument, 0 /* flags, from 3.13 */};
    return es_memory_write(queue->memory, entry_at(queue, queue->next), entry,
                           MIN(sizeof entry, at->call_bytes)) &&
           write_field(queue, at->next, (queue->next + 1) % at->capacity) &&
           (!at->count || write_field(queue, at->count, length_of(queue) + 1));
}

gboolean es_call_queue_signal(const EsCallQueue *queue)
{
    const EsPendingLayout *at = &queue->layout->pending;
    const struct es_layout *walk = &queue->layout->walk;
    if (!at->thread_breaker)
        return write_field(queue, at->calls_to_do, 1) && write_field(queue, at->breaker, 1);
    /* A thread state is taken off this list before it is freed. */
    guint64 thread = read_word(queue, queue->interpreter + walk->interpreter_threads);
    for (guint i = 0; i < MAX_THREADS && thread &&
                      read_word(queue, thread + walk->thread_interpreter) == queue->interpreter;
         i++, thread = read_word(queue, thread + walk->thread_next)) {
        guint32 bits = read_int(queue, thread + at->thread_breaker) | at->thread_breaker_bit;
        if (!es_memory_write(queue->memory, thread + at->thread_breaker, &bits, sizeof bits))
            return FALSE;
    }
    return TRUE;
}
