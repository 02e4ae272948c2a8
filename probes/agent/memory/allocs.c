#include "agent/memory/allocs.h"

#include "agent/methods.h"
#include "runtime/base/system.h"

enum {
    DOMAINS = 2,      /* memory and objects */
    FIRST_DOMAIN = 1, /* PYMEM_DOMAIN_MEM */
    OBJECT_CREATED = 0,
    GC_HEADER_BYTES = 16,
    PREHEADER_BYTES = 16,
    RUNTIME_SEARCH_WORDS = 8192,
};

struct tracer_slot {
    reference_tracer *function;
    void *data;
};

static bool is_counting;
static struct allocator beneath[DOMAINS];
static bool is_hooked[DOMAINS];

static struct tracer_slot *slot; /* CPython's one; NULL before 3.13 */
static struct tracer_slot displaced;

static EVALSNOOP_TLS struct {
    bool has_resized; /* the latest request was to resize a block */
    bool is_passing_on, is_testing, has_seen_test;
} local;

/* Objects */

/* CPython also reports an object that its finaliser has revived, but that is not new. */
static __attribute__((noinline)) void count_unless_revived(struct object *object, size_t bytes)
{
    if (!python.PyObject_GC_IsFinalized(object))
        evalsnoop_count_object(type_of(object), bytes);
}

/* A new object's own length is not set yet, so its size comes from the request that was just made
 * for it. Otherwise it is from a free list, and of those only tuples vary in size. An object that
 * has been resized is reported too, and is not new. */
EVALSNOOP_INLINE void count_object(struct object *object)
{
    const struct object *type = type_of(object);
    evalsnoop_check_mail();
    size_t bytes = evalsnoop_size_requested_for(object);
    if (bytes) {
        evalsnoop_thread.last_size = 0;
        if (!local.has_resized)
            evalsnoop_count_object(type, bytes);
        return;
    }
    const struct slots *slots = slots_of(type);
    bytes = (size_t)slots->basic_size;
    if (slots->flags & (TYPE_HAS_GC | TYPE_HAS_PREHEADER))
        bytes += (slots->flags & TYPE_HAS_GC && !layout.is_free_threaded ? GC_HEADER_BYTES : 0) +
                 (slots->flags & TYPE_HAS_PREHEADER ? PREHEADER_BYTES : 0) +
                 (type == python.PyTuple_Type ? length_of(object) * sizeof(void *) : 0);
    if (EVALSNOOP_UNLIKELY(slots->finalize))
        count_unless_revived(object, bytes);
    else
        evalsnoop_count_object(type, bytes);
}

/* The displaced tracer may itself pass events on to the one that it found, which was ours. */
static __attribute__((noinline)) int pass_on(struct object *object, int event, void *data)
{
    reference_tracer *other = LOAD(displaced.function);
    if (local.is_passing_on)
        return 0;
    if (event == OBJECT_CREATED && is_counting)
        count_object(object);
    if (!other || data != displaced.data)
        return 0;
    local.is_passing_on = true;
    int result = other(object, event, data);
    local.is_passing_on = false;
    return result;
}

static int on_reference(struct object *object, int event, void *data)
{
    if (EVALSNOOP_UNLIKELY(displaced.function))
        return pass_on(object, event, data);
    if (event != OBJECT_CREATED || EVALSNOOP_UNLIKELY(!is_counting))
        return 0;
    count_object(object);
    return 0;
}

static __attribute__((noinline)) void take_slot(void)
{
    displaced = *slot;
    STORE(slot->function, on_reference);
}

/* CPython reads the slot once to test it and again to call it. If it were emptied in between, a
 * thread under another GIL would call NULL. */
static void give_slot_back(void)
{
    if (slot && slot->function == on_reference && !python_has_subinterpreters()) {
        slot->function = slot->data == displaced.data ? displaced.function : NULL;
        displaced.function = NULL;
    }
}

/* The slot is written directly, since the API would tell its owner that it has been removed. */
static bool find_slot(void)
{
    reference_tracer *present = python.PyRefTracer_GetTracer(NULL);
    if (!present)
        python.PyRefTracer_SetTracer(on_reference, NULL);
    reference_tracer **words = python._PyRuntime;
    for (size_t i = 0; i < RUNTIME_SEARCH_WORDS && !slot; i++)
        if (words[i] == (present ? present : on_reference))
            slot = (struct tracer_slot *)&words[i];
    if (!present)
        python.PyRefTracer_SetTracer(NULL, NULL);
    return slot != NULL;
}

/* Requests */

static inline void *counted(void *block, size_t size, bool is_resize)
{
    if (EVALSNOOP_UNLIKELY(!block || !is_counting))
        return block;
    if (slot && EVALSNOOP_UNLIKELY(slot->function != on_reference))
        take_slot();
    local.has_resized = is_resize;
    evalsnoop_count_request(block, size);
    return block;
}

/* The hooks keep the context and the free() of the allocator beneath. So freeing costs nothing
 * more, and a thread under another GIL that sees them half installed comes to no harm. */
#define DEFINE_HOOKS(domain)                                                               \
    static void *malloc_##domain(void *context, size_t size)                               \
    {                                                                                      \
        if (EVALSNOOP_UNLIKELY(!size && local.is_testing)) {                               \
            local.has_seen_test = true;                                                    \
            return NULL;                                                                   \
        }                                                                                  \
        return counted(beneath[domain].malloc(context, size), size, false);                \
    }                                                                                      \
    static void *calloc_##domain(void *context, size_t count, size_t size)                 \
    {                                                                                      \
        return counted(beneath[domain].calloc(context, count, size), count * size, false); \
    }                                                                                      \
    static void *realloc_##domain(void *context, void *block, size_t size)                 \
    {                                                                                      \
        return counted(beneath[domain].realloc(context, block, size), size, block);        \
    }
DEFINE_HOOKS(0)
DEFINE_HOOKS(1)

static const struct allocator hooks[DOMAINS] = {
    {.malloc = malloc_0, .calloc = calloc_0, .realloc = realloc_0},
    {.malloc = malloc_1, .calloc = calloc_1, .realloc = realloc_1},
};

static bool is_on_top(int domain)
{
    struct allocator top;
    python.PyMem_GetAllocator(FIRST_DOMAIN + domain, &top);
    return top.malloc == hooks[domain].malloc;
}

static void hook(int domain)
{
    python.PyMem_GetAllocator(FIRST_DOMAIN + domain, &beneath[domain]);
    struct allocator ours = hooks[domain];
    ours.context = beneath[domain].context;
    ours.free = beneath[domain].free;
    python.PyMem_SetAllocator(FIRST_DOMAIN + domain, &ours);
    is_hooked[domain] = true;
}

/* A hook that other code has since hooked in turn must stay, and only passes requests on. */
void allocs_arm(bool is_armed)
{
    STORE(is_counting, is_armed);
    for (int domain = 0; domain < DOMAINS; domain++) {
        if (is_armed && !is_hooked[domain]) {
            hook(domain);
        } else if (!is_armed && is_hooked[domain] && is_on_top(domain)) {
            python.PyMem_SetAllocator(FIRST_DOMAIN + domain, &beneath[domain]);
            is_hooked[domain] = false;
        }
    }
    if (!is_armed)
        give_slot_back();
    else if (slot && slot->function != on_reference)
        take_slot();
}

/* Under another hook, the only way to tell is to make a request. Ours refuses it. */
static bool is_reached(int domain, void *(*request)(size_t), void (*release)(void *))
{
    if (is_on_top(domain))
        return true;
    evalsnoop_recall_request(NULL, 0);
    local.is_testing = true;
    local.has_seen_test = false;
    void *block = request(0);
    local.is_testing = false;
    release(block);
    /* A hook above may have added to the size, or refused the request itself. */
    return local.has_seen_test || !block || evalsnoop_size_requested_for(block);
}

bool allocs_are_seen(void)
{
    return !is_counting || (is_reached(0, python.PyMem_Malloc, python.PyMem_Free) &&
                            is_reached(1, python.PyObject_Malloc, python.PyObject_Free));
}

/* tracemalloc saves and restores the allocators, and overwrites the reference tracer. So the hooks
 * are taken out while it starts or stops, and then put back on top. Likewise for
 * sys._debugmallocstats(), which leaves out the allocator if that is hooked. */

static struct method usual_start, usual_stop, usual_statistics;

static struct object *call_unhooked(const struct method *method, struct object *module,
                                    void *second, void *third)
{
    bool was_counting = is_counting;
    allocs_arm(false);
    struct object *result = method->function(module, second, third);
    allocs_arm(was_counting);
    return result;
}

static struct object *on_start(struct object *module, void *second, void *third)
{
    return call_unhooked(&usual_start, module, second, third);
}

static struct object *on_stop(struct object *module, void *second, void *third)
{
    return call_unhooked(&usual_stop, module, second, third);
}

/* Threads under other GILs would go uncounted meanwhile. */
static struct object *on_statistics(struct object *module, void *second, void *third)
{
    return python_has_subinterpreters() ? usual_statistics.function(module, second, third)
                                        : call_unhooked(&usual_statistics, module, second, third);
}

bool allocs_prepare(void)
{
    if (python.PyRefTracer_GetTracer && !find_slot())
        return false;
    const struct object *tracemalloc = methods_of_builtin("_tracemalloc");
    methods_wrap(tracemalloc, "start", &usual_start, on_start);
    methods_wrap(tracemalloc, "stop", &usual_stop, on_stop);
    methods_wrap(methods_of_sys(), "_debugmallocstats", &usual_statistics, on_statistics);
    return true;
}
