/* The API through which an interpreter reports what it does.
 *
 * An adapter describes the interpreter once, with EVALSNOOP_INTERPRETER() and evalsnoop_start().
 * When a tracer, which is a running evalsnoop command, attaches to the process, the runtime arms
 * the adapter: it tells it which features are wanted. The adapter then calls the hooks of those
 * features and no others. Code, types and frames are opaque addresses. No function here allocates
 * on the interpreter's heap or changes errno.
 *
 * Events are counted without locks, in a set of counters called a lane. A lane belongs to whatever
 * keeps threads from running at once, such as a GIL; with no such lock, each thread has its own.
 *
 * docs/dev/adapters.md is a guide, with what each feature needs. The API is this file, with enum
 * evalsnoop_feature and struct evalsnoop_place from abi.h. Later releases only add to it. The hooks
 * are partly inline, so compile with the headers of the library that you link. */
#ifndef EVALSNOOP_H
#define EVALSNOOP_H

#include "private.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)

/* Describing the interpreter */

/* Write this once, at file scope. `name` is a string literal of up to 47 bytes, such as
 * "CPython 3.13.5". Tracers refuse what the features (enum evalsnoop_feature) do not cover. */
// clang-format off
#define EVALSNOOP_INTERPRETER(name, offered_features)                           \
    _Pragma("GCC diagnostic push")                                              \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")          \
    __attribute__((section(EVALSNOOP_SECTION), used))                           \
    struct evalsnoop_control evalsnoop_control = {                              \
        EVALSNOOP_MAGIC, EVALSNOOP_ABI, 0, name, (__u64)(offered_features)};    \
    _Pragma("GCC diagnostic pop")                                               \
    struct evalsnoop_adapter /* to take the semicolon */
// clang-format on

/* Text of `length` units of `width` bytes. Width 0 is UTF-8; 1, 2 and 4 hold one code point each.
 */
struct evalsnoop_text {
    const void *data;
    size_t length;
    int width;
};

/* The text of a C string, which may be NULL. */
EVALSNOOP_INLINE struct evalsnoop_text evalsnoop_string(const char *string)
{
    struct evalsnoop_text text = {string, string ? __builtin_strlen(string) : 0, 0};
    return text;
}

/* What the adapter says about code or a type. The texts need to last only until the runtime next
 * calls the adapter. */
struct evalsnoop_description {
    struct evalsnoop_text name; /* qualified */
    struct evalsnoop_text file; /* for a type, its module */
    uint32_t line;
    uint16_t flags; /* of code: EVALSNOOP_EVENT_GENERATOR or EVALSNOOP_EVENT_COROUTINE */
    struct evalsnoop_text short_name; /* of code: unqualified */
    /* Of code that was generated for a module and has no file: that module. It replaces `file`. */
    struct evalsnoop_text generated_in;
};

struct evalsnoop_opcode {
    const char *name;   /* NULL for a number that is not in use */
    const char *family; /* the opcode that this one specialises; NULL if there is none */
};

/* A short text, such as the id of a request. Fill it only with evalsnoop_label_add(). */
struct evalsnoop_label {
    uint16_t size, characters;
    char text[EVALSNOOP_LABEL_BYTES];
};

/* Appends to a label. What follows its first EVALSNOOP_LABEL_CHARACTERS becomes an ellipsis. */
void evalsnoop_label_add(struct evalsnoop_label *label, struct evalsnoop_text text);

/* Any member may be NULL or 0; what it would have told is then missing from reports. New members
 * come at the end, so set members by name. The callbacks run inside hooks: they must not run
 * bytecode, allocate on the interpreter's heap, or call a hook, except as said. */
struct evalsnoop_adapter {
    /* Start reporting these features (enum evalsnoop_feature), and stop reporting the rest. Any one
     * thread may call it, while others run. PROFILE comes with CALLS, and needs nothing more. */
    void (*arm)(uint64_t features);

    const struct evalsnoop_opcode *opcodes; /* EVALSNOOP_OPCODES of them */
    void (*describe_code)(const void *code, struct evalsnoop_description *description);
    void (*describe_type)(const void *type, struct evalsnoop_description *description);

    /* The code that a live frame runs, and the frame that called it. Either may be NULL. */
    const void *(*code_of)(const void *frame);
    const void *(*caller_of)(const void *frame);

    /* For the features that have stacks, threads or per-event probes. current_frame() and
     * thread_name() are about the calling thread. The first gives its innermost frame, or NULL. */
    const void *(*current_frame)(void);
    uint32_t (*line_of)(const void *frame);
    struct evalsnoop_text (*module_of)(const void *frame);
    struct evalsnoop_text (*thread_name)(void);

    /* For lines. count_places() gives the number of units in the code's bytecode. fill_places() is
     * handed that many zeroed places, and sets the lines of each. */
    size_t (*count_places)(const void *code);
    void (*fill_places)(const void *code, struct evalsnoop_place *places);
    /* Calls evalsnoop_map_code() for the other code in the frame's file, so that lines which never
     * run can be reported too. */
    void (*map_neighbours)(const void *frame);

    /* For the lines and opcodes of a profile: the address of the code's first unit; where in a live
     * frame the address of its current instruction is kept; and the bytes in a unit: 1, 2, 4 or 8.
     * The byte at that address is the opcode. */
    const void *(*first_place)(const void *code);
    size_t position_offset;
    unsigned unit;

    /* An address that stands for the chain of frames that the calling thread runs on, and that no
     * other live chain has. Without it, finding a selected caller walks the frames in between. */
    const void *(*current_stack)(void);

    /* A number, other than 0, that stands for the instruction that a live frame is at. With it,
     * line_of() is asked less often. */
    uintptr_t (*position_of)(const void *frame);

    /* For labels. The first gives an address that stands for the set of variables that the calling
     * thread has entered, or NULL. The second adds the present value of the variable of this name
     * to `label`. If `only` is not NULL, it considers no variable but that one. */
    const void *(*current_context)(void);
    void (*read_label)(const char *name, const void *only, struct evalsnoop_label *label);

    /* For tasks. The first gives an address that stands for the calling thread's task or greenlet,
     * and adds its name to `name`; or gives NULL. It is asked again when the second gives another
     * number, or if it has set `may_change`. `entering` is NULL, or a frame whose call begins. */
    const void *(*current_task)(const void *entering, struct evalsnoop_label *name,
                                bool *may_change);
    uint64_t (*count_switches)(void);

    /* Makes EVALSNOOP_FEATURE_UNDER quicker. It returns what code_of() would for `*frame`, and
     * moves `*frame` to its caller; but it may first go past frames that have no code, or for whose
     * code evalsnoop_passes_over() is true. What it leaves in `*frame` is only given back to it. */
    const void *(*code_of_interest)(const void **frame);
};

/* Call before the first bytecode. If a tracer expects this process, waits briefly for it. The
 * adapter is copied, but not its opcodes. */
EVALSNOOP_INLINE void evalsnoop_start(const struct evalsnoop_adapter *adapter)
{
    evalsnoop_start_sized(adapter, sizeof *adapter);
}

/* Call before _exit() and exec, to send what is left: not every kernel lets a tracer fetch it as
 * the process ends. exit() does this by itself. If the process goes on after all, so does tracing.
 * The function is exported, for the sake of extension modules. */
__attribute__((visibility("default"))) void evalsnoop_goodbye(void);

/* The program is over. What the interpreter frees from now on was still live at its end. */
void evalsnoop_finalizing(void);

/* Lanes */

/* The calling thread has taken `lock`, or is about to release the lock that it took. With no such
 * lock, enter with NULL when a thread starts and after it has blocked, and leave before it blocks.
 */
void evalsnoop_enter(const void *lock);
void evalsnoop_leave(void);

/* For EVALSNOOP_FEATURE_GIL: the calling thread has found `lock` taken, and waits for it. Call it
 * armed or not, so that a tracer that comes during the wait sees it. */
void evalsnoop_wait(const void *lock);

/* No thread will take `lock` again. */
void evalsnoop_retire(const void *lock);

/* Noticing tracers */

/* Checks whether a tracer has asked for attention. Call at function entries and loop back-edges,
 * armed or not. */
EVALSNOOP_INLINE void evalsnoop_poll(void)
{
    if (EVALSNOOP_UNLIKELY(evalsnoop_any_or(0, &evalsnoop_control.attention)))
        evalsnoop_housekeep();
}

/* Once in some thousands of calls, this sends old data and notices tracers that have come or died.
 * While opcodes, lines, calls or a profile are armed, call it at function entries; except for
 * calls, also at back-edges. */
EVALSNOOP_INLINE void evalsnoop_pace(void)
{
    if (EVALSNOOP_UNLIKELY(--evalsnoop_thread.budget < 0))
        evalsnoop_housekeep();
}

/* Checks whether another thread has news for this one. Only threads that entered with NULL need it:
 * call it beside evalsnoop_poll() at back-edges. While armed, also call it before you report an
 * event that names code or a type, because another thread may have freed what was at that
 * address. */
EVALSNOOP_INLINE void evalsnoop_check_mail(void)
{
    if (EVALSNOOP_UNLIKELY(evalsnoop_any_or(0, &evalsnoop_thread.mail)))
        evalsnoop_housekeep();
}

/* Does the three above, for function entries and back-edges. `armed` is what arm() was last
 * given. */
EVALSNOOP_INLINE void evalsnoop_notice(uint64_t armed)
{
    evalsnoop_poll();
    evalsnoop_check_mail();
    if (EVALSNOOP_UNLIKELY(armed))
        evalsnoop_pace();
}

/* Code or a type is being freed, and its address may be used again. Needed only while armed.
 * The calls of that code must have ended, or their frames been dropped. */
void evalsnoop_forget(const void *code_or_type);

/* For threads that run at once, having entered with NULL */

/* evalsnoop_forget() and evalsnoop_drop_frame() for all threads. Give frames before their code. */
void evalsnoop_forget_everywhere(const void *code_type_or_frame);

/* Call before other threads are killed, or the process exits under them. Their counting ends for
 * good, and what they hold is sent. While traced, it waits up to a second for them to notice. */
void evalsnoop_close_lanes(void);

/* EVALSNOOP_FEATURE_OPCODES */

EVALSNOOP_INLINE void evalsnoop_count_opcode(uint8_t opcode)
{
    evalsnoop_thread.counters->pairs.counts[opcode][evalsnoop_thread.previous_opcode]++;
    evalsnoop_thread.previous_opcode = opcode;
}

/* EVALSNOOP_FEATURE_ALLOCS */

/* Memory that does not come from the interpreter's allocator, but should be sampled. */
EVALSNOOP_INLINE void evalsnoop_count_buffer(const void *block, size_t size)
{
    if (EVALSNOOP_UNLIKELY((evalsnoop_thread.counters->bytes_to_go -= (int64_t)size) <= 0))
        evalsnoop_consider_sample(block, size);
}

/* The allocator has returned `block` for a request of `size` bytes. */
EVALSNOOP_INLINE void evalsnoop_count_request(const void *block, size_t size)
{
    struct evalsnoop_record *record =
        &evalsnoop_thread.counters->requests[evalsnoop_size_class(size)];
    record->count++;
    record->sum[0] += size;
    evalsnoop_thread.last_block = (uintptr_t)block;
    evalsnoop_thread.last_size = size;
    if (EVALSNOOP_UNLIKELY((evalsnoop_thread.counters->bytes_to_go -= (int64_t)size) <= 0))
        evalsnoop_consider_request(block, size);
}

/* The size of the thread's latest request if `object` lies in that block, else 0. */
EVALSNOOP_INLINE size_t evalsnoop_size_requested_for(const void *object)
{
    size_t size = evalsnoop_thread.last_size;
    return (uintptr_t)object - evalsnoop_thread.last_block < size ? size : 0;
}

/* Makes evalsnoop_size_requested_for(object) return `size` again, after other requests have come
 * between the object's request and its birth. */
EVALSNOOP_INLINE void evalsnoop_recall_request(const void *object, size_t size)
{
    evalsnoop_thread.last_block = (uintptr_t)object;
    evalsnoop_thread.last_size = size;
}

EVALSNOOP_INLINE void evalsnoop_count_object(const void *type, size_t bytes)
{
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    size_t index = evalsnoop_cache_index(type, EVALSNOOP_TYPE_CACHE_SIZE);
    if (EVALSNOOP_UNLIKELY(counters->types[index] != type)) {
        evalsnoop_count_new_type(type, bytes);
        return;
    }
    counters->objects[index].count++;
    counters->objects[index].sum[0] += bytes;
    evalsnoop_pace();
}

/* EVALSNOOP_FEATURE_LIVE. Objects are at least 16 bytes apart. */

/* Call this instead of evalsnoop_count_object(). */
void evalsnoop_object_born(const void *object, const void *type, size_t bytes);
void evalsnoop_object_died(const void *object, const void *type);

/* An object that was reported dead only moved, or changed its size or type. */
void evalsnoop_object_reborn(const void *object, const void *type, size_t bytes);

/* An object that was reported dead has been revived by its finaliser. */
void evalsnoop_object_revived(const void *object, const void *type);

/* This is also the one hook that EVALSNOOP_FEATURE_PEAK adds. */
void evalsnoop_block_freed(const void *block);

/* A request for `size` bytes has failed, and set errno. Returns true if the runtime has given up
 * following objects to make room for it, so that it should be made again. */
bool evalsnoop_make_room(size_t size);

/* EVALSNOOP_FEATURE_UNDER has no hooks. The runtime walks the stack from within those of ALLOCS and
 * GC, and in evalsnoop_enter() and evalsnoop_leave(). */

/* True only for code that no tracer counts under. Any address may be asked about. */
EVALSNOOP_INLINE bool evalsnoop_passes_over(const void *code)
{
    return evalsnoop_thread.counters
               ->passed_over[evalsnoop_cache_index(code, EVALSNOOP_IGNORED_CACHE_SIZE)] == code;
}

/* EVALSNOOP_FEATURE_GC */

void evalsnoop_collection_begins(void);
void evalsnoop_collection_ends(unsigned generation, uint64_t collected);

/* EVALSNOOP_FEATURE_LINES, TRACE_LINES, TRACE_C_CALLS and STEPS: hooks before each instruction */

#define EVALSNOOP_STEPPING_FEATURES                                                              \
    (EVALSNOOP_FEATURE_LINES | EVALSNOOP_FEATURE_TRACE_LINES | EVALSNOOP_FEATURE_TRACE_C_CALLS | \
     EVALSNOOP_FEATURE_STEPS)

struct evalsnoop_step {
    const void *frame, *code;
    /* Addresses of instructions. `previous` is NULL if the frame has run none. */
    const void *first, *here, *previous;
    unsigned unit;   /* bytes in a unit of bytecode: 1, 2, 4 or 8 */
    unsigned opcode; /* EVALSNOOP_NO_OPCODE for one that is not to be counted */
};

void evalsnoop_step(const struct evalsnoop_step *step);

/* As evalsnoop_step(), for an instruction of the interpreter's own that belongs to no code. */
void evalsnoop_step_aside(unsigned opcode);

/* The fast path of evalsnoop_step(), for code that has run lately. If it returns false, it has
 * counted nothing, and evalsnoop_step() must be called. `previous` must not be NULL. */
EVALSNOOP_INLINE bool evalsnoop_quick_step(const void *code, const void *here, const void *previous,
                                           unsigned unit)
{
    if (EVALSNOOP_UNLIKELY(code != evalsnoop_thread.window.code) &&
        !evalsnoop_switch_window(code, here, unit))
        return false;
    evalsnoop_count_step(here, previous, unit);
    return true;
}

/* These are for the adapter's map_neighbours(). evalsnoop_map_code() records which lines of the
 * code can run. evalsnoop_first_sight() returns true only once for each key, such as a module, so
 * that it is searched only once. Map the code that is nested in the frame's own before calling
 * evalsnoop_first_sight(): code that is mapped after it may come from an older version of the
 * file. */
void evalsnoop_map_code(const void *code);
bool evalsnoop_first_sight(const void *key);

/* EVALSNOOP_FEATURE_CALLS. A frame must keep its address from its call to its return. */

/* If this is true, the hooks below would do nothing for this code, and can be skipped. */
EVALSNOOP_INLINE bool evalsnoop_ignores(const void *code)
{
    return evalsnoop_thread.counters->ignores_any &&
           evalsnoop_thread.counters
                   ->ignored[evalsnoop_cache_index(code, EVALSNOOP_IGNORED_CACHE_SIZE)] == code;
}

/* `caller` is caller_of(frame). */
void evalsnoop_call(const void *frame, const void *code, const void *caller);
void evalsnoop_resume(const void *frame, const void *code, const void *caller);
void evalsnoop_yield(const void *frame);

/* The call has ended. Use the first if it returned or was closed while suspended, and the second if
 * an exception ended it. */
void evalsnoop_return(const void *frame, const void *code);
void evalsnoop_unwind(const void *frame, const void *code);

/* The calling thread is about to leave its chain of frames for another, as greenlets do. Until it
 * comes back, the calls in that chain count as suspended. It does no harm if it then stays. */
void evalsnoop_switch(void);

/* An exception has been raised in the frame, or has reached it. */
void evalsnoop_raise(const void *frame, const void *code, const void *type);

/* Under EVALSNOOP_FEATURE_TRACE_C_CALLS. The call ends at the frame's next step or exception. */
void evalsnoop_c_call(const void *frame, const struct evalsnoop_description *function);

/* Under EVALSNOOP_FEATURE_LABELS: the calling thread has given this variable a value. */
void evalsnoop_variable_set(const void *variable);

/* A frame is being freed, and its call may not have been reported as ended. */
void evalsnoop_drop_frame(const void *frame);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
