/* arm64 has no near stubs, so the assembled ones do all the work. */
#include "agent/dispatch/near.h"

#include "cpython/common/opcodes.h"

/* What the filtering stubs call. Only they read it, which the compiler cannot see. */
__attribute__((used)) stub_frame_function *stub_frame_functions[EVALSNOOP_OPCODES];

void near_write_stubs(struct dispatch_habits habits)
{
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        if (opcode_roles[opcode] & FRAME_ROLES)
            stub_frame_functions[opcode] = stub_frame_event_of(opcode);
}

const char *near_counting(unsigned opcode)
{
    return NULL;
}

const char *near_filtering(unsigned opcode)
{
    return NULL;
}

const char *near_gate(unsigned opcode)
{
    return NULL;
}

const char *near_stepping(unsigned opcode, const void *next)
{
    return NULL;
}

const char *near_site(unsigned opcode, const void *next, bool is_first)
{
    return NULL;
}
