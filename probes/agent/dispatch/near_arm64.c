/* arm64 has no near stubs, so the assembled ones do all the work. */
#include "agent/dispatch/near.h"

void near_write_stubs(struct dispatch_habits habits)
{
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
