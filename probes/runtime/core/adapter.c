/* The runtime's copy of the adapter, with a default for whatever the interpreter has left out. */
#include "adapter.h"

#include <string.h>

#include "../base/system.h"

const struct evalsnoop_adapter *evalsnoop_adapter;

static void arm_nothing(uint64_t features)
{
}

static void describe_nothing(const void *address, struct evalsnoop_description *description)
{
    description->name = evalsnoop_string("<unnamed>");
}

static const void *nothing_of(const void *address)
{
    return NULL;
}

static const void *no_frame(void)
{
    return NULL;
}

static uint32_t no_line(const void *frame)
{
    return 0;
}

static struct evalsnoop_text no_module(const void *frame)
{
    return evalsnoop_string(NULL);
}

static struct evalsnoop_text no_thread_name(void)
{
    return evalsnoop_string(NULL);
}

static uintptr_t no_position(const void *frame)
{
    return 0;
}

static void no_label(const char *name, const void *only, struct evalsnoop_label *label)
{
}

static const void *no_task(const void *entering, struct evalsnoop_label *name, bool *may_change)
{
    return NULL;
}

static uint64_t no_switches(void)
{
    return 0;
}

static size_t no_places(const void *code)
{
    return 0;
}

static void map_nothing(const void *frame)
{
}

static const void *next_code(const void **frame)
{
    const void *code = evalsnoop_adapter->code_of(*frame);
    *frame = evalsnoop_adapter->caller_of(*frame);
    return code;
}

#define DEFAULT(member, value) (copy.member = copy.member ? copy.member : (value))

void evalsnoop_adopt(const struct evalsnoop_adapter *adapter, size_t size)
{
    static struct evalsnoop_adapter copy;
    static struct evalsnoop_opcode no_opcodes[EVALSNOOP_OPCODES];
    memcpy(&copy, adapter, size < sizeof copy ? size : sizeof copy);
    DEFAULT(arm, arm_nothing);
    DEFAULT(opcodes, no_opcodes);
    DEFAULT(describe_code, describe_nothing);
    DEFAULT(describe_type, describe_nothing);
    DEFAULT(code_of, nothing_of);
    DEFAULT(caller_of, nothing_of);
    DEFAULT(code_of_interest, next_code);
    DEFAULT(current_frame, no_frame);
    DEFAULT(current_stack, no_frame);
    DEFAULT(line_of, no_line);
    DEFAULT(module_of, no_module);
    DEFAULT(thread_name, no_thread_name);
    DEFAULT(map_neighbours, map_nothing);
    DEFAULT(first_place, nothing_of);
    DEFAULT(unit, 1);
    DEFAULT(position_of, no_position);
    DEFAULT(current_context, no_frame);
    DEFAULT(read_label, no_label);
    DEFAULT(current_task, no_task);
    DEFAULT(count_switches, no_switches);
    if (!copy.count_places || !copy.fill_places)
        copy.count_places = no_places;
    STORE(evalsnoop_adapter, &copy);
}
