/* Two things must be found out about each new call, in a time that does not grow with the depth of
 * the stack.
 *
 * Which call is its parent? Only the functions that a tracer selects have their calls kept, so any
 * number of other frames may lie in between. Each stack therefore remembers its innermost selected
 * call. Frames are walked only to find calls that began before tracing did.
 *
 * Is it recursive? Where recursion.h cannot tell, the nearest few calls mostly do. If they do not,
 * all the calls below are entered in the lineage: a hash table that counts each stack's running
 * calls by function, and by function and caller. A call is entered once and stays until it stops
 * running, so a deep stack is walked only once. */
#include "callers.h"

#include "../core/adapter.h"
#include "handover.h"

enum {
    NEAR_CALLS = 6,
};

struct lineage_count {
    struct node node;
    size_t calls;
};

/* NULL if there is no memory. The rest of a new node is zero. */
static struct node *find_or_add(struct table *table, size_t node_size, const void *key)
{
    if (EVALSNOOP_UNLIKELY(!table->buckets) && !evalsnoop_table_init(table, node_size))
        return NULL;
    struct node *node = table_find(table, key);
    if (EVALSNOOP_UNLIKELY(!node) && (node = table_add(table, key)))
        __builtin_memset(node + 1, 0, node_size - sizeof *node);
    return node;
}

void evalsnoop_callers_release(struct share *share)
{
    evalsnoop_table_release(&share->stacks);
    evalsnoop_table_release(&share->lineage);
}

/* Parents */

static struct call *walk_to_parent(struct share *share, const void *frame)
{
    for (; frame; frame = evalsnoop_adapter->caller_of(frame)) {
        struct call *call =
            evalsnoop_is_set_down(share, frame) ? NULL : evalsnoop_running_call(share, frame);
        /* A generator can be on the stack and not be running: throw() passes through without
         * resuming it. */
        if (call && call->running)
            return call;
    }
    return NULL;
}

struct call *evalsnoop_find_parent(struct share *share, const void *frame, struct stack **found)
{
    const void *key = *share->slot.patterns ? evalsnoop_adapter->current_stack() : NULL;
    struct stack *stack = *found =
        key ? (struct stack *)find_or_add(&share->stacks, sizeof *stack, key) : NULL;
    if (!stack)
        return walk_to_parent(share, frame);
    struct call *top = stack->top;
    if (!frame)
        top = NULL;
    else if (top ? top->running && top->stack == stack : stack->is_all_known)
        return top;
    else if ((top = walk_to_parent(share, frame)))
        top->stack = stack;
    stack->is_all_known = !top;
    return stack->top = top;
}

/* Recursion */

/* The key under which the lineage counts the calls of `call`'s function on the stack whose
 * outermost call is `root`: all of them, or only those from the same caller. */
static const void *lineage_key(const void *root, const struct call *call, bool by_caller)
{
    uint64_t key = (uintptr_t)root * GOLDEN_RATIO;
    key = (key ^ key >> 32 ^ (uintptr_t)call->function) * GOLDEN_RATIO;
    key = (key ^ key >> 32 ^ (by_caller ? ~call->caller_id : 0)) * GOLDEN_RATIO;
    return (const void *)(uintptr_t)(key ^ key >> 32);
}

static void enter_lineage(struct share *share, struct call *call)
{
    call->in_lineage = true;
    for (int by_caller = 0; by_caller < 2 && !call->inherited; by_caller++) {
        struct lineage_count *count = (struct lineage_count *)find_or_add(
            &share->lineage, sizeof *count, lineage_key(call->root, call, by_caller));
        if (count)
            count->calls++;
        else
            count_no_memory(share);
    }
}

void evalsnoop_leave_lineage(struct share *share, struct call *call)
{
    call->in_lineage = false;
    for (int by_caller = 0; by_caller < 2 && !call->inherited && share->lineage.buckets;
         by_caller++) {
        struct node **link = table_link(&share->lineage, lineage_key(call->root, call, by_caller));
        if (*link && !--((struct lineage_count *)*link)->calls)
            table_unlink(&share->lineage, link);
    }
}

/* A frame that was never unwound can leave a stale pointer to a parent. Requiring the depth to fall
 * at each step keeps a walk from going in circles. */
static struct call *parent_of(const struct call *call)
{
    struct call *parent = call->parent;
    return parent && parent->depth < call->depth && parent->running ? parent : NULL;
}

static __attribute__((noinline)) uint16_t ask_lineage(struct share *share, const struct call *call,
                                                      struct call *below)
{
    const void *root = below->root;
    for (; below && !below->in_lineage; below = parent_of(below))
        enter_lineage(share, below);
    if (!share->lineage.buckets || !table_find(&share->lineage, lineage_key(root, call, false)))
        return 0;
    return table_find(&share->lineage, lineage_key(root, call, true))
               ? EVALSNOOP_TAG_RECURSIVE | EVALSNOOP_TAG_RECURSIVE_EDGE
               : EVALSNOOP_TAG_RECURSIVE;
}

uint16_t evalsnoop_recursion_of(struct share *share, const struct call *call, struct call *below)
{
    uint16_t flags = 0;
    for (int seen = 0; below; below = parent_of(below), seen++) {
        if (below->function == call->function && !below->inherited) {
            flags = EVALSNOOP_TAG_RECURSIVE;
            if (below->caller_id == call->caller_id)
                return flags | EVALSNOOP_TAG_RECURSIVE_EDGE;
        }
        if (below->in_lineage || seen == NEAR_CALLS)
            return flags | ask_lineage(share, call, below);
    }
    return flags;
}
