#include "agent/calls/running.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/calls/raises.h"
#include "cpython/common/opcodes.h"
#include "runtime/base/table.h"

enum {
    FIRST_CAPACITY = 16,
};

/* The list of a stack that no thread is on. */
struct parked {
    struct node node;
    struct running stack;
};

EVALSNOOP_TLS struct running_thread running_thread;

static uint32_t arming; /* odd while calls are armed */
static uint32_t lock;   /* guards `parked` */
static struct table parked;

static void drop_list(void)
{
    free(running_thread.stack.frames);
    running_thread.stack = (struct running){NULL};
    running_thread.state = NULL;
}

void running_arm(bool is_armed)
{
    if (is_armed == (arming & 1))
        return;
    evalsnoop_lock(&lock);
    STORE(arming, arming + 1);
    for (size_t i = 0; parked.buckets && i < 1ULL << (64 - parked.shift); i++)
        for (const struct node *node = parked.buckets[i]; node; node = node->next)
            free(((const struct parked *)node)->stack.frames);
    evalsnoop_table_release(&parked);
    evalsnoop_unlock(&lock);
    if (layout.is_free_threaded && !is_armed)
        evalsnoop_handover_release();
}

void running_review(uint32_t generation)
{
    if (running_thread.arming != LOAD(arming)) {
        running_thread.arming = LOAD(arming);
        drop_list();
    }
    if (running_thread.generation != generation)
        running_thread.state = NULL; /* so that the next event takes the slow path */
    running_thread.generation = generation;
}

/* Telling stacks apart */

/* From 3.11 a stack keeps its frames in a list of chunks, whose oldest lasts as long as it does.
 * Otherwise its outermost frame serves, for as long as any is listed. */
static const void *key_of(const void *state, const void *frame)
{
    const void *chunk =
        layout.thread_chunk ? FIELD(const void *, state, layout.thread_chunk) : NULL;
    while (chunk && FIELD(const void *, chunk, 0))
        chunk = FIELD(const void *, chunk, 0);
    while (!chunk && frame && frame_below(frame))
        frame = frame_below(frame);
    return chunk ? chunk : frame;
}

static void park(const struct running *stack)
{
    struct parked *node = NULL;
    if (stack->count && (parked.buckets || evalsnoop_table_init(&parked, sizeof *node)))
        node = (struct parked *)table_add(&parked, stack->key);
    if (node)
        node->stack = *stack;
    else
        free(stack->frames);
}

static void find_stack(const void *state, const void *frame)
{
    struct running *stack = &running_thread.stack;
    const void *key = key_of(state, frame);
    running_thread.state = state;
    running_thread.switches = FIELD(uint64_t, state, layout.thread_switches);
    if (key == stack->key)
        return;
    evalsnoop_lock(&lock);
    park(stack);
    *stack = (struct running){.key = key};
    struct node **link = parked.buckets ? table_link(&parked, key) : NULL;
    if (link && *link) {
        *stack = ((struct parked *)*link)->stack;
        table_unlink(&parked, link);
    }
    evalsnoop_unlock(&lock);
}

/* The list */

static __attribute__((noinline)) bool grow(struct running *stack)
{
    int saved = errno;
    uint32_t capacity = stack->capacity ? 2 * stack->capacity : FIRST_CAPACITY;
    struct running_frame *frames = realloc(stack->frames, capacity * sizeof *frames);
    errno = saved;
    if (!frames) {
        evalsnoop_lose_event();
        return false;
    }
    stack->frames = frames;
    stack->capacity = capacity;
    return true;
}

static inline void push(const void *frame, const void *code, bool will_repeat)
{
    struct running *stack = &running_thread.stack;
    if (EVALSNOOP_UNLIKELY(stack->count == stack->capacity) && !grow(stack))
        return;
    stack->frames[stack->count++] = (struct running_frame){frame, code, will_repeat};
}

static void end_above(uint32_t count)
{
    for (struct running *stack = &running_thread.stack; stack->count > count;) {
        const struct running_frame *gone = &stack->frames[--stack->count];
        if (gone->is_yielding)
            running_yield(gone->frame);
        else
            evalsnoop_unwind(gone->frame, NULL);
    }
}

/* How many of the listed frames are still in the chain. Those are the outermost. */
static uint32_t count_live(const void *frame)
{
    const struct running *stack = &running_thread.stack;
    for (; frame && stack->count; frame = frame_below(frame)) {
        const void *code = code_in(frame);
        if (is_entry_frame(frame) || evalsnoop_ignores(code))
            continue;
        for (uint32_t count = stack->count; count; count--)
            if (stack->frames[count - 1].frame == frame && stack->frames[count - 1].code == code)
                return count;
    }
    return 0;
}

static bool is_generator(const void *frame)
{
    if (layout.frame_owner)
        return FIELD(uint8_t, frame, layout.frame_owner) == layout.owner_generator;
    return FIELD(int, code_in(frame), layout.code_flags) & (CODE_IS_GENERATOR | CODE_IS_COROUTINE);
}

/* Lists the whole chain anew, for a tracer that has come since it began. Before 3.11 nothing shows
 * how such a frame leaves; a generator's is taken to yield. */
static void adopt(const void *frame)
{
    struct running *stack = &running_thread.stack;
    stack->count = 0;
    stack->generation = running_thread.generation;
    for (; frame; frame = caller_of(frame)) {
        if (!evalsnoop_adopt_frame(frame))
            continue;
        push(frame, code_in(frame), false);
        if (raises_are_wanted)
            raises_cover_code(code_in(frame));
        if (layout.minor < 11 && running_top())
            running_top()->is_yielding = is_generator(frame);
    }
    for (uint32_t inner = 0, outer = stack->count; inner + 1 < outer; inner++) {
        struct running_frame swapped = stack->frames[inner];
        stack->frames[inner] = stack->frames[--outer];
        stack->frames[outer] = swapped;
    }
}

/* A throw() puts a generator that delegates into the chain without resuming it. From 3.12, one that
 * is resumed soon runs an instruction that is hooked. In 3.11 it may go straight on. */
static bool was_thrown_into(const void *frame, bool is_executing)
{
    return frame && layout.minor >= 11 && is_generator(frame) &&
           !evalsnoop_ignores(code_in(frame)) &&
           (is_executing ||
            (layout.minor == 11 && !(opcode_roles[*position_in(frame)] & ROLE_YIELDS)));
}

/* While a throw() passes through a generator, 3.9 leaves that frame with no caller. */
static bool is_cut_short(const void *frame)
{
    if (layout.minor != 9 || !frame)
        return false;
    while (frame_below(frame))
        frame = frame_below(frame);
    return is_generator(frame);
}

void running_compare(const void *state, const void *frame, bool is_executing)
{
    struct running *stack = &running_thread.stack;
    if (is_cut_short(frame))
        return;
    if (running_thread.state != state ||
        running_thread.switches != FIELD(uint64_t, state, layout.thread_switches))
        find_stack(state, frame);
    end_above(count_live(frame));
    if (stack->generation != running_thread.generation)
        adopt(frame);
    else if (!running_ends_with(state, frame) && was_thrown_into(frame, is_executing))
        running_enter(frame, caller_of(frame), true);
}

void running_settle_thread(const void *state)
{
    if (state && LOAD(arming) & 1 && evalsnoop_thread.lane)
        running_settle(state, nearest_started(frame_of_thread(state)), false);
}

void running_enter(const void *frame, const void *caller, bool is_resume)
{
    const void *code = code_in(frame);
    if (is_resume && EVALSNOOP_UNLIKELY(layout.is_free_threaded))
        evalsnoop_pick_up(frame, code);
    (is_resume ? evalsnoop_resume : evalsnoop_call)(frame, code, caller);
    if (evalsnoop_ignores(code))
        return;
    if (EVALSNOOP_UNLIKELY(raises_are_wanted))
        raises_cover_code(code);
    if (EVALSNOOP_UNLIKELY(!running_thread.stack.count))
        running_thread.stack.key = key_of(running_thread.state, frame);
    push(frame, code, is_outdated(code, running_thread.state));
}

void running_end_thread(void)
{
    end_above(0);
    drop_list();
}

void running_after_fork(void)
{
    lock = 0;
    if (layout.is_free_threaded)
        evalsnoop_handover_after_fork();
    running_thread.stack.generation = running_thread.generation = 0;
}
