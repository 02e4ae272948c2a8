#include "shared.h"

#include "common/c_calls.h"
#include "common/code_deaths.h"
#include "common/contexts.h"
#include "common/describe.h"
#include "common/exits.h"
#include "common/frames.h"
#include "common/line_table.h"
#include "common/neighbours.h"
#include "common/opcodes.h"
#include "common/places.h"
#include "common/sites.h"
#include "common/stand_ins.h"
#include "common/tasks.h"

#define DECLARE_SYMBOL(name) extern struct object name;
CPYTHON_TYPES(DECLARE_SYMBOL)
#define DECLARE_PROTOTYPE(name, result, parameters) result name parameters;
CPYTHON_FUNCTIONS(DECLARE_PROTOTYPE)

static uint64_t armed;

void evalsnoop_cpython_share(unsigned minor, void *(*current_thread)(void),
                             unsigned (*hidden_opcode)(const void *code, size_t index),
                             struct evalsnoop_adapter *adapter)
{
    adapter->opcodes = opcode_names;
    adapter->describe_code = describe_code;
    adapter->describe_type = describe_type;
    adapter->line_of = line_of_frame;
    adapter->module_of = describe_module;
    adapter->count_places = places_count;
    adapter->fill_places = places_fill;
    adapter->map_neighbours = neighbours_map;
    adapter->position_of = position_of_frame;
    adapter->current_context = contexts_current;
    adapter->read_label = contexts_read_label;
    adapter->current_task = tasks_current;
    adapter->count_switches = contexts_count_switches;
    adapter->code_of_interest = code_of_interest;
    if (layout.minor) /* an embedding program may start the interpreter again */
        return;
#define BIND_SYMBOL(name) .name = &(name),
#define BIND_FUNCTION(name, result, parameters) BIND_SYMBOL(name)
    cpython = (struct cpython){CPYTHON_TYPES(BIND_SYMBOL).current_thread = current_thread,
                               CPYTHON_FUNCTIONS(BIND_FUNCTION).hidden_opcode = hidden_opcode};
    layout_choose(minor, false);
    opcodes_learn();
    contexts_watch();
    code_deaths_watch(evalsnoop_forget);
    struct module interpreter;
    if (module_at(&layout, &interpreter))
        exits_watch(&interpreter);
}

void evalsnoop_cpython_arm_shared(uint64_t features)
{
    armed = features;
    stand_ins_arm(features);
}

void evalsnoop_cpython_note_call(const void *frame, unsigned opcode, unsigned argument,
                                 const void *stack)
{
    c_calls_report(frame, c_calls_callable(opcode, argument, stack));
}

void evalsnoop_cpython_count_site(const void *frame, const void *here, unsigned opcode,
                                  bool is_repeat)
{
    struct evalsnoop_dispatched dispatched = sites_dispatched(here, opcode, is_repeat);
    if (!(opcode_roles[opcode] & ROLE_WRAPS) && !evalsnoop_count_site(&dispatched))
        sites_count_new(&dispatched, frame, here, armed);
}

struct evalsnoop_text evalsnoop_cpython_text_attribute(const void *instance, const char *name)
{
    return text_of(attribute_of(instance, name));
}
