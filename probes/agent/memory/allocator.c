/* Requests and frees are hooked separately, so that freeing costs nothing more unless a tracer
 * wants to know what is live. Both keep the context of the allocator beneath, so a thread under
 * another GIL that sees them half installed comes to no harm. */
#include "agent/memory/allocator.h"

#include "agent/memory/births.h"
#include "agent/memory/deaths.h"
#include "runtime/base/system.h"

enum {
    MEMORY,
    OBJECTS,
    DOMAINS,
    FIRST_DOMAIN = 1, /* PYMEM_DOMAIN_MEM */
};

static bool is_counting, is_following;
static struct allocator beneath[DOMAINS];
static bool has_request_hooks[DOMAINS], has_free_hook[DOMAINS];

/* For is_reached(). */
static EVALSNOOP_TLS struct {
    bool is_testing, has_seen_request, has_seen_free;
} local;

EVALSNOOP_INLINE void *counted(void *block, size_t size, bool is_resize)
{
    if (EVALSNOOP_UNLIKELY(!block || !is_counting))
        return block;
    births_expect(is_resize);
    evalsnoop_count_request(block, size);
    return block;
}

/* If a request fails, each of the next three tries again once the runtime has given back memory of
 * its own. */

EVALSNOOP_INLINE void *on_malloc(int domain, void *context, size_t size)
{
    if (EVALSNOOP_UNLIKELY(!size && local.is_testing)) {
        local.has_seen_request = true;
        return beneath[domain].malloc(context, size);
    }
    void *block = beneath[domain].malloc(context, size);
    if (EVALSNOOP_UNLIKELY(!block) && evalsnoop_make_room(size))
        block = beneath[domain].malloc(beneath[domain].context, size);
    return counted(block, size, false);
}

EVALSNOOP_INLINE void *on_calloc(int domain, void *context, size_t count, size_t size)
{
    void *block = beneath[domain].calloc(context, count, size);
    if (EVALSNOOP_UNLIKELY(!block) && evalsnoop_make_room(count * size))
        block = beneath[domain].calloc(context, count, size);
    return counted(block, count * size, false);
}

/* Only the growth needs new memory, since a large block grows in place. The old size is not known
 * here, but CPython's containers grow by as little as an eighth. */
EVALSNOOP_INLINE void *on_realloc(int domain, void *context, void *block, size_t size)
{
    void *moved = beneath[domain].realloc(context, block, size);
    if (EVALSNOOP_UNLIKELY(!moved) && evalsnoop_make_room(block ? size / 16 : size))
        moved = beneath[domain].realloc(context, block, size);
    if (is_following && moved && block)
        deaths_of_block(block);
    return counted(moved, size, block);
}

EVALSNOOP_INLINE void on_free(int domain, void *context, void *block)
{
    local.has_seen_free = true;
    if (is_following && block) {
        if (domain == OBJECTS)
            deaths_in_block(block);
        deaths_of_block(block);
    }
    beneath[domain].free(context, block);
}

#define DEFINE_HOOKS(name, domain)                                       \
    static void *malloc_##name(void *context, size_t size)               \
    {                                                                    \
        return on_malloc(domain, context, size);                         \
    }                                                                    \
    static void *calloc_##name(void *context, size_t count, size_t size) \
    {                                                                    \
        return on_calloc(domain, context, count, size);                  \
    }                                                                    \
    static void *realloc_##name(void *context, void *block, size_t size) \
    {                                                                    \
        return on_realloc(domain, context, block, size);                 \
    }                                                                    \
    static void free_##name(void *context, void *block)                  \
    {                                                                    \
        on_free(domain, context, block);                                 \
    }
DEFINE_HOOKS(memory, MEMORY)
DEFINE_HOOKS(object, OBJECTS)

static const struct allocator hooks[DOMAINS] = {
    {NULL, malloc_memory, calloc_memory, realloc_memory, free_memory},
    {NULL, malloc_object, calloc_object, realloc_object, free_object},
};

static struct allocator top_of(int domain)
{
    struct allocator top;
    python.PyMem_GetAllocator(FIRST_DOMAIN + domain, &top);
    return top;
}

static void copy_requests(struct allocator *to, const struct allocator *from)
{
    to->malloc = from->malloc;
    to->calloc = from->calloc;
    to->realloc = from->realloc;
}

/* A hook that other code has since hooked in turn must stay, and only passes calls on. */
static void arm_domain(int domain)
{
    const struct allocator top = top_of(domain);
    struct allocator wanted = top;
    if (is_counting && !has_request_hooks[domain]) {
        beneath[domain].context = top.context;
        copy_requests(&beneath[domain], &top);
        copy_requests(&wanted, &hooks[domain]);
        has_request_hooks[domain] = true;
    } else if (!is_counting && top.malloc == hooks[domain].malloc) {
        copy_requests(&wanted, &beneath[domain]);
        has_request_hooks[domain] = false;
    }
    if (is_following && !has_free_hook[domain]) {
        beneath[domain].free = top.free;
        wanted.free = hooks[domain].free;
        has_free_hook[domain] = true;
    } else if (!is_following && top.free == hooks[domain].free) {
        wanted.free = beneath[domain].free;
        has_free_hook[domain] = false;
    }
    if (wanted.malloc != top.malloc || wanted.free != top.free)
        python.PyMem_SetAllocator(FIRST_DOMAIN + domain, &wanted);
}

void allocator_arm(uint64_t features)
{
    STORE(is_counting, (features & EVALSNOOP_FEATURE_ALLOCS) != 0);
    STORE(is_following, (features & EVALSNOOP_FREEING_FEATURES) != 0);
    for (int domain = 0; domain < DOMAINS; domain++)
        arm_domain(domain);
}

bool allocator_is_on_top(void)
{
    return top_of(OBJECTS).malloc == hooks[OBJECTS].malloc;
}

/* Under another hook, the only way to tell is to make a request. Ours does not count it. */
static bool is_reached(int domain, void *(*request)(size_t), void (*release)(void *))
{
    const struct allocator top = top_of(domain);
    if (top.malloc == hooks[domain].malloc && (!is_following || top.free == hooks[domain].free))
        return true;
    evalsnoop_recall_request(NULL, 0);
    local.is_testing = true;
    local.has_seen_request = local.has_seen_free = false;
    void *block = request(0);
    local.is_testing = false;
    release(block);
    /* A hook above may have refused the request itself, or added to the size. */
    return !block || ((local.has_seen_request || evalsnoop_size_requested_for(block)) &&
                      (local.has_seen_free || !is_following));
}

bool allocator_is_reached(void)
{
    return !is_counting || (is_reached(MEMORY, python.PyMem_Malloc, python.PyMem_Free) &&
                            is_reached(OBJECTS, python.PyObject_Malloc, python.PyObject_Free));
}
