/* The smallest probed interpreter. It is embedded in the loader, so that `evalsnoop doctor` can
 * trace a real process on a host that has no probed Python yet. It ends by killing itself, to test
 * that BPF can fetch counts which were never sent. The address of a function's name serves as its
 * code. */
#include "selftest.h"

#include <signal.h>

#include "evalsnoop/evalsnoop.h"

EVALSNOOP_INTERPRETER("evalsnoop's self-test", EVALSNOOP_FEATURE_CALLS);

static void describe_code(const void *code, struct evalsnoop_description *description)
{
    description->name = evalsnoop_string(code);
}

static void call_often(const char *function)
{
    static const char frame;
    evalsnoop_enter(&frame);
    for (int i = 0; i < EVALSNOOP_SELFTEST_CALLS; i++) {
        evalsnoop_call(&frame, function, NULL);
        evalsnoop_return(&frame, function);
    }
}

int main(void)
{
    evalsnoop_start(&(struct evalsnoop_adapter){.describe_code = describe_code});
    call_often(EVALSNOOP_SELFTEST_SENT);
    evalsnoop_goodbye();
    call_often(EVALSNOOP_SELFTEST_HELD);
    return raise(SIGKILL);
}
