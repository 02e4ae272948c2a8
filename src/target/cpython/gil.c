#include "target/cpython/gil.h"

enum {
    LOOKS = 5,          /* the process runs on, so one look may be torn */
    SWITCHES_BITS = 44, /* more than a process can reach, and less than an address */
};

static guint64 word_at(const EsWalker *walker, guint64 address)
{
    guint64 word;
    return walker->read(walker->source, address, &word, sizeof word) ? word : 0;
}

gboolean es_gil_read(const EsWalker *walker, guint64 address, struct es_gil_state *state)
{
    __u64 head[ES_GIL_HEAD_BYTES / 8];
    if (!walker->read(walker->source, address, head, sizeof head))
        return FALSE;
    *state = es_gil_state_of(&walker->layout->gil, head);
    return TRUE;
}

guint64 es_gil_holder(const EsWalker *walker, const struct es_gil_state *state)
{
    return state->locked ? word_at(walker, state->holder + walker->layout->walk.thread_id) : 0;
}

/* Returns `wanted` if the list of interpreters has it, and else the last, which is the main one. */
static guint64 find_interpreter(const EsWalker *walker, guint64 wanted)
{
    const struct es_layout *layout = &walker->layout->walk;
    guint64 at = word_at(walker, walker->walk.runtime + layout->runtime_interpreters);
    for (guint i = 0; at && at != wanted && i < ES_MAX_INTERPRETERS; i++) {
        guint64 next = word_at(walker, at + layout->interpreter_next);
        if (!next)
            break;
        at = next;
    }
    return at;
}

/* The last holder of a GIL that is free may have ended, so only a present one is followed. */
static gboolean is_sound(const EsWalker *walker, const struct es_gil_state *state)
{
    if ((state->locked != 0 && state->locked != 1) || state->switches >> SWITCHES_BITS ||
        state->holder % sizeof(guint64) || state->enabled < 0)
        return FALSE;
    if (!state->locked)
        return walker->layout->gil.is_optional || (state->holder && state->switches);
    guint64 interpreter = word_at(walker, state->holder + walker->layout->walk.thread_interpreter);
    return interpreter && find_interpreter(walker, interpreter) == interpreter;
}

static gboolean is_running(const EsWalker *walker)
{
    return (guint32)word_at(walker, walker->walk.runtime + walker->layout->gil.runtime_initialized);
}

EsGilFinding es_gil_find(const EsWalker *walker, guint64 *address, struct es_gil_state *state)
{
    const struct es_gil_layout *layout = &walker->layout->gil;
    for (guint look = 0; look < LOOKS && is_running(walker); look++) {
        *address = layout->runtime_gil
                       ? walker->walk.runtime + layout->runtime_gil
                       : word_at(walker, find_interpreter(walker, 0) + layout->interpreter_gil);
        if (es_gil_read(walker, *address, state) && is_sound(walker, state))
            return ES_GIL_FOUND;
    }
    return is_running(walker) ? ES_GIL_MISPLACED : ES_GIL_NOT_YET;
}
