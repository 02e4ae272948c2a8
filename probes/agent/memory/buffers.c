/* An extension may declare a buffer without the GIL, when its thread has no lane. Taking the GIL
 * for it could deadlock. So the event waits in a queue: a new buffer until its own thread has the
 * GIL again, which is then still in the same Python frame, and a freed one for any thread. */
#include "agent/memory/buffers.h"

#include <pthread.h>

#include "agent/extensions.h"
#include "agent/memory/deaths.h"
#include "runtime/core/batch.h"

enum {
    MAX_WAITING = 1024,
};

struct event {
    const void *block;
    size_t size;
    const void *thread; /* that took the buffer; NULL if it is being freed */
};

static uint64_t armed;

static uint32_t lock; /* for the next four */
static struct event waiting[MAX_WAITING];
static unsigned count;
static uint64_t lost;
static bool has_news;

/* A buffer that is declared again has changed its size. */
static void report(struct event event)
{
    if (armed & EVALSNOOP_FREEING_FEATURES)
        deaths_of_block(event.block);
    if (event.thread)
        evalsnoop_count_buffer(event.block, event.size);
}

static bool must_wait(unsigned index)
{
    if (waiting[index].thread && waiting[index].thread != &evalsnoop_thread)
        return true;
    for (unsigned earlier = 0; earlier < index; earlier++)
        if (waiting[earlier].block == waiting[index].block)
            return true;
    return false;
}

/* Events are taken out one at a time, since reporting one can disarm this file. */
static bool take(struct event *event, uint64_t *lost_meanwhile)
{
    evalsnoop_lock(&lock);
    unsigned index = 0;
    while (index < count && must_wait(index))
        index++;
    bool is_found = index < count;
    if (is_found) {
        *event = waiting[index];
        for (count--; index < count; index++)
            waiting[index] = waiting[index + 1];
    }
    *lost_meanwhile += lost;
    lost = 0;
    STORE(has_news, count > 0);
    evalsnoop_unlock(&lock);
    return is_found;
}

void buffers_catch_up(void)
{
    if (!EVALSNOOP_UNLIKELY(LOAD(has_news)) || !evalsnoop_thread.lane)
        return;
    uint64_t missing = 0;
    for (struct event event; take(&event, &missing);)
        report(event);
    FOR_EACH_SHARE (share, evalsnoop_thread.lane, EVALSNOOP_FEATURE_ALLOC_STACKS)
        for (uint64_t i = 0; i < missing; i++)
            count_no_memory(share);
}

/* A thread that Python does not know may never take the GIL, so its buffers cannot wait. */
static void submit(struct event event)
{
    if (evalsnoop_thread.lane && !LOAD(has_news)) {
        report(event);
        return;
    }
    bool can_wait = !event.thread || python.PyGILState_GetThisThreadState();
    evalsnoop_lock(&lock);
    if (can_wait && count < MAX_WAITING)
        waiting[count++] = event;
    else
        lost++;
    STORE(has_news, true);
    evalsnoop_unlock(&lock);
    buffers_catch_up();
}

static int on_track(unsigned domain, const void *block, size_t size)
{
    if (LOAD(armed) & EVALSNOOP_FEATURE_ALLOC_STACKS)
        submit((struct event){block, size, &evalsnoop_thread});
    return python.PyTraceMalloc_Track(domain, block, size);
}

static int on_untrack(unsigned domain, const void *block)
{
    if (LOAD(armed) & EVALSNOOP_FREEING_FEATURES)
        submit((struct event){.block = block});
    return python.PyTraceMalloc_Untrack(domain, block);
}

static void redirect(const struct module *module)
{
    module_redirect(module, "PyTraceMalloc_Track", on_track, NULL);
    module_redirect(module, "PyTraceMalloc_Untrack", on_untrack, NULL);
}

static void after_fork(void)
{
    lost = count = lock = 0;
}

void buffers_watch(void)
{
    pthread_atfork(NULL, NULL, after_fork);
    extensions_watch(redirect);
}

void buffers_arm(uint64_t features)
{
    STORE(armed, features);
    if (features & EVALSNOOP_FEATURE_ALLOC_STACKS || !LOAD(has_news))
        return;
    evalsnoop_lock(&lock);
    lost = count = 0;
    evalsnoop_unlock(&lock);
}
