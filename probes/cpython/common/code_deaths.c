#include "code_deaths.h"

#include "evalsnoop/sites.h"
#include "objects.h"
#include "stand_ins.h"

static void (*tell)(const void *code);
static destructor *free_code;

static void on_code_freed(struct object *code)
{
    evalsnoop_forget_sites(code);
    tell(code);
    free_code(code);
}

void code_deaths_watch(void (*listener)(const void *code))
{
    tell = listener;
    STAND_IN(~(uint64_t)(EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS),
             slots_of(cpython.PyCode_Type)->dealloc, free_code, on_code_freed);
}
