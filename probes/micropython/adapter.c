/* MicroPython as the runtime sees it, and arming its hooks. */
#include <string.h>

#include "bytecode.h"
#include "frames.h"
#include "heap.h"
#include "names.h"
#include "steps.h"

EVALSNOOP_INTERPRETER("MicroPython " MICROPY_VERSION_STRING,
                      EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS |
                          EVALSNOOP_FEATURE_ALLOC_STACKS | EVALSNOOP_FEATURE_CALLS |
                          EVALSNOOP_FEATURE_LINES | EVALSNOOP_FEATURE_GC | EVALSNOOP_FEATURE_TRACE |
                          EVALSNOOP_FEATURE_TRACE_LINES | EVALSNOOP_FEATURE_TRACE_EXCEPTIONS |
                          EVALSNOOP_FEATURE_TRACE_USAGE | EVALSNOOP_FEATURE_STEPS |
                          EVALSNOOP_FEATURE_PROFILE | EVALSNOOP_FEATURE_UNDER);

uint64_t evalsnoop_micropython_armed;

/* The linker defines this as the start of the section that vm_hooks.h fills. */
extern __attribute__((visibility("hidden"))) struct evalsnoop_dispatch __start_evalsnoop_dispatch;

#define NAME_ROW(numbers, name) numbers = {#name, NULL},

/* Swaps the entries of the dispatch table for stubs. Other threads run on meanwhile, so every entry
 * must be valid at all times. */
static void arm(uint64_t features)
{
    const struct evalsnoop_dispatch *tables = &__start_evalsnoop_dispatch;
    bool steps = features & EVALSNOOP_STEPPING_FEATURES;
    if (steps && !(evalsnoop_micropython_armed & EVALSNOOP_STEPPING_FEATURES))
        __atomic_add_fetch(&evalsnoop_micropython_stepping_since, 1, __ATOMIC_RELEASE);
    __atomic_store_n(&evalsnoop_micropython_armed, features, __ATOMIC_RELEASE);
    evalsnoop_micropython_arm_heap(features);
    for (int opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++) {
        const void *target = evalsnoop_handlers[opcode];
        if (features & EVALSNOOP_FEATURE_OPCODES && tables->counting[opcode])
            target = tables->counting[opcode];
        __atomic_store_n(&tables->live[opcode], steps ? tables->stepping : target,
                         __ATOMIC_RELEASE);
    }
}

static uint32_t line_of(const void *frame)
{
    return evalsnoop_micropython_line_at(code_of(frame), ((const mp_code_state_t *)frame)->ip);
}

static const void *first_place(const void *code)
{
    return code;
}

/* A thread has only one chain of frames, so any address of its own can stand for that. */
static const void *current_stack(void)
{
    return (const void *)evalsnoop_thread_pointer();
}

/* MicroPython's threads have no names. The main one gets the name that CPython gives it. */
static struct evalsnoop_text thread_name(void)
{
    return evalsnoop_string(mp_thread_is_main_thread() ? "MainThread" : NULL);
}

void evalsnoop_micropython_start(void)
{
    static const struct evalsnoop_opcode opcodes[EVALSNOOP_OPCODES] = {
        EVALSNOOP_EACH_OPCODE(NAME_ROW)};
    static const struct evalsnoop_adapter adapter = {
        .arm = arm,
        .opcodes = opcodes,
        .describe_code = evalsnoop_micropython_describe_code,
        .describe_type = evalsnoop_micropython_describe_type,
        .code_of = code_of,
        .caller_of = evalsnoop_micropython_caller_of,
        .current_frame = evalsnoop_micropython_current_frame,
        .current_stack = current_stack,
        .line_of = line_of,
        .module_of = evalsnoop_micropython_module_of,
        .thread_name = thread_name,
        .count_places = evalsnoop_micropython_count_places,
        .fill_places = evalsnoop_micropython_fill_places,
        .map_neighbours = evalsnoop_micropython_map_neighbours,
        .first_place = first_place,
        .position_offset = offsetof(mp_code_state_t, ip),
        .unit = 1,
    };
    memcpy(evalsnoop_handlers, __start_evalsnoop_dispatch.live, sizeof evalsnoop_handlers);
    evalsnoop_micropython_start_heap();
    evalsnoop_start(&adapter);
    evalsnoop_micropython_enter();
}

void evalsnoop_micropython_end(void)
{
    begin_hook();
    evalsnoop_close_lanes();
    end_hook();
}
