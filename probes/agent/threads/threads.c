#include "agent/threads/threads.h"

#include <unistd.h>

#include "agent/threads/blocking.h"
#include "agent/threads/gil.h"
#include "cpython/common/frames.h"
#include "runtime/base/system.h"

enum {
    SEARCH_WORDS = 64, /* how far a patch release may have moved the index, either way */
};

bool threads_find_copy_index(void)
{
    if (!layout.thread_copy_index)
        return true;
    const uintptr_t *expected =
        &FIELD(uintptr_t, cpython.current_thread(), layout.thread_own_pointer);
    int shift = 0;
    while (expected[shift] != evalsnoop_thread_pointer() && shift < SEARCH_WORDS)
        shift = shift < 0 ? -shift : -shift - 1;
    layout.thread_copy_index += (uint32_t)(shift * (int)sizeof *expected);
    return shift < SEARCH_WORDS;
}

bool threads_find(void)
{
    return layout.is_free_threaded ? blocking_find() : gil_find();
}

void threads_report(const struct thread_handlers *handlers)
{
    (layout.is_free_threaded ? blocking_report : gil_report)(handlers);
}

void threads_restore(void)
{
    (layout.is_free_threaded ? blocking_restore : gil_restore)();
}

/* Such a thread runs Thread._bootstrap(self). */
struct evalsnoop_text threads_name(const void *outermost)
{
    if (outermost && text_is(text_at(code_in(outermost), layout.code_short_name), "_bootstrap") &&
        FIELD(int, code_in(outermost), layout.code_argument_count)) {
        const struct object *self = untagged(outermost, layout.frame_locals);
        return text_of(self ? attribute_of(self, "_name") : NULL);
    }
    return evalsnoop_string(evalsnoop_tid() == (uint64_t)getpid() ? "MainThread" : NULL);
}
