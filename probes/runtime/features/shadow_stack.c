/* Shadow stacks, for a sampler that knows nothing of the interpreter's frames.
 *
 * Each thread keeps an array of its live frames, and each entry points to the id and the lines of
 * the frame's code. The sampler reads the array from an interrupt of the same thread, so a push or
 * a pop needs no lock, as long as it takes effect by one store. The interpreter's own chain of
 * frames has the last word: when a hook or the housekeeping finds that the array disagrees with it,
 * the array is built again.
 *
 * The memory belongs to the tracer's share of the lane, and is freed with that. A thread that is
 * outside the lane is then left with a stale pointer, so the sampler checks the token and the owner
 * in what it finds there. */
#include "shadow_stack.h"

#include <string.h>

#include "../core/adapter.h"
#include "../core/batch.h"
#include "../core/names.h"

enum {
    FIRST_DEPTH = 128,
    /* How far down a freed frame is looked for. Most have returned already, and will not be
     * found. */
    DROP_SEARCH = 16,
};

/* Code */

static unsigned size_class_of(size_t units)
{
    size_t size = sizeof(struct evalsnoop_shadow_code) + units * sizeof(struct evalsnoop_place);
    return 64 - (unsigned)__builtin_clzll(size - 1);
}

/* A record on a free list keeps the link to the next in `first`. */
static struct evalsnoop_shadow_code *take_record(struct shadows *shadows, size_t units)
{
    unsigned class = size_class_of(units);
    struct evalsnoop_shadow_code *record = shadows->spare[class];
    if (!record)
        return evalsnoop_arena_take(&shadows->arena, (size_t)1 << class);
    shadows->spare[class] = (void *)(uintptr_t)record->first;
    return memset(record, 0, (size_t)1 << class);
}

void evalsnoop_shadow_forget(struct share *share, struct evalsnoop_shadow_code *record)
{
    struct evalsnoop_shadow_code **spare = &share->shadows.spare[size_class_of(record->units)];
    record->first = ADDRESS(*spare);
    *spare = record;
}

static const struct evalsnoop_shadow_code *meet(struct share *share, const void *code)
{
    static struct evalsnoop_shadow_code unknown;
    struct sampled_known *known = (struct sampled_known *)know(share, code, true);
    if (!known || known->sampled)
        return known ? known->sampled : &unknown;
    const void *first = evalsnoop_adapter->first_place(code);
    size_t units = first ? evalsnoop_adapter->count_places(code) : 0;
    struct evalsnoop_shadow_code *record =
        units <= UINT32_MAX ? take_record(&share->shadows, units) : NULL;
    if (!record) {
        count_no_memory(share);
        return &unknown;
    }
    *record = (struct evalsnoop_shadow_code){known->known.id, ADDRESS(first), units};
    if (units)
        evalsnoop_adapter->fill_places(code, (struct evalsnoop_place *)(record + 1));
    return known->sampled = record;
}

/* Stacks */

/* Fills the array from the chain of frames that begins at `frame`, and leaves room for one more. */
static bool rebuild(struct evalsnoop_shadow *shadow, const void *frame)
{
    struct evalsnoop_shadow_view *view = &shadow->view;
    size_t depth = 0;
    for (const void *at = frame; at; at = evalsnoop_adapter->caller_of(at))
        depth++;
    STORE(view->top, 0);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!shadow->last || depth >= (size_t)(shadow->last - ENTRY(view->bottom))) {
        size_t room = 2 * depth + FIRST_DEPTH;
        struct entry *entries =
            evalsnoop_arena_take(&shadow->share->shadows.arena, (room + 1) * sizeof *entries);
        if (!entries) {
            count_no_memory(shadow->share);
            return false;
        }
        *entries = (struct entry){NULL, NULL}; /* this also makes the page resident for BPF */
        view->bottom = ADDRESS(entries);
        shadow->last = entries + room;
    }
    struct entry *top = ENTRY(view->bottom) + depth;
    for (struct entry *at = top; depth--; frame = evalsnoop_adapter->caller_of(frame)) {
        const void *code = evalsnoop_adapter->code_of(frame);
        *at-- = (struct entry){frame, code ? meet(shadow->share, code) : NULL};
    }
    STORE(view->top, ADDRESS(top));
    return true;
}

/* Looks for a frame among the top `limit` entries. A NULL frame finds the bottom entry. */
static struct entry *find(const struct evalsnoop_shadow *shadow, const void *frame, size_t limit)
{
    for (struct entry *at = ENTRY(shadow->view.top); at && limit--; at--) {
        if (at->frame == frame)
            return at;
        if (!at->frame)
            break;
    }
    return NULL;
}

/* Makes `caller` the top entry. There can be entries above it: frames may have ended with no hook,
 * or housekeeping may have added the new frame before its hook ran. */
static struct entry *make_top(struct evalsnoop_shadow *shadow, const void *caller)
{
    struct entry *found = find(shadow, caller, SIZE_MAX);
    if (found && found != shadow->last)
        STORE(shadow->view.top, ADDRESS(found));
    else
        rebuild(shadow, caller);
    return ENTRY(shadow->view.top);
}

/* Outside a lane a thread cannot keep its shadow stacks true, so it hides them from samplers. They
 * are built again when it enters. */
static void withdraw_if_outside(void)
{
    for (int number = 0; number < EVALSNOOP_SLOTS && !evalsnoop_thread.lane; number++)
        STORE(evalsnoop_thread.sampled.shadows[number], 0);
}

void evalsnoop_watch_start(const void *frame, const void *code, const void *caller,
                           enum frame_event event)
{
    withdraw_if_outside();
    for (struct evalsnoop_shadow *shadow = evalsnoop_thread.shadow; shadow; shadow = shadow->next) {
        struct entry *top = make_top(shadow, caller);
        if (!top)
            continue;
        top[1] = (struct entry){frame, meet(shadow->share, code)};
        STORE(shadow->view.top, ADDRESS(top + 1));
    }
    if (is_probed())
        evalsnoop_fire_frame(event, frame, code);
}

void evalsnoop_watch_stop(const void *frame, const void *code, enum frame_event event)
{
    bool is_drop = !code && event == FRAME_ENDED;
    if (!is_drop)
        withdraw_if_outside();
    for (struct evalsnoop_shadow *shadow = evalsnoop_thread.shadow; shadow; shadow = shadow->next) {
        struct entry *found = find(shadow, frame, is_drop ? DROP_SEARCH : SIZE_MAX);
        if (found && frame)
            STORE(shadow->view.top, ADDRESS(found - 1));
    }
    if (is_probed())
        evalsnoop_fire_frame(event, frame,
                             event == FRAME_YIELDED ? evalsnoop_adapter->code_of(frame) : code);
}

/* Threads. A shadow stack is keyed by the address of thread-local storage, so that of a thread
 * which has ended goes to the next thread that gets the same address. */

static struct evalsnoop_shadow *own_shadow(struct share *share)
{
    struct table *table = &share->shadows.by_thread;
    if (!table->buckets && !evalsnoop_table_init(table, sizeof(struct evalsnoop_shadow)))
        return NULL;
    struct evalsnoop_shadow *shadow = (void *)table_find(table, &evalsnoop_thread);
    if (!shadow && (shadow = (void *)table_add(table, &evalsnoop_thread)))
        *shadow = (struct evalsnoop_shadow){
            shadow->node,
            {.token = share->slot.token,
             .owner = ADDRESS(&evalsnoop_thread.sampled),
             .position_offset = evalsnoop_adapter->position_offset,
             .unit = evalsnoop_adapter->unit},
            .share = share,
        };
    return shadow;
}

void evalsnoop_shadows_catch_up(struct evalsnoop_lane *lane)
{
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_PROFILE) {
        struct evalsnoop_shadow *shadow = own_shadow(share);
        if (!shadow)
            continue;
        __u64 *published = &evalsnoop_thread.sampled.shadows[share_at - lane->shares];
        const struct entry *top = ENTRY(shadow->view.top);
        const void *frame = evalsnoop_adapter->current_frame();
        if (*published != ADDRESS(&shadow->view) || !top || top->frame != frame)
            rebuild(shadow, frame);
        shadow->view.thread = evalsnoop_thread.id;
        STORE(*published, ADDRESS(&shadow->view));
        shadow->next = evalsnoop_thread.shadow;
        shadow->is_alone = !shadow->next && !lane->timing && !is_probed();
        evalsnoop_thread.shadow = shadow;
    }
}

void evalsnoop_shadows_release(struct share *share)
{
    if (share->lane == evalsnoop_thread.lane) {
        evalsnoop_thread.shadow = NULL;
        evalsnoop_thread.budget = 0;
    }
    evalsnoop_table_release(&share->shadows.by_thread);
    evalsnoop_arena_release(&share->shadows.arena);
    memset(share->shadows.spare, 0, sizeof share->shadows.spare);
}
