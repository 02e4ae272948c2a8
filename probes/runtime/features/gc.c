/* Timing garbage collections, each under the stack that set it off. */
#include "../core/batch.h"
#include "../core/names.h"
#include "under.h"

void evalsnoop_collection_begins(void)
{
    evalsnoop_thread.pause_began = evalsnoop_now_ns();
    evalsnoop_thread.gil_ns_before_pause = evalsnoop_thread.delays.gil_ns;
}

void evalsnoop_collection_ends(unsigned generation, uint64_t collected)
{
    uint64_t began = evalsnoop_thread.pause_began, pause = evalsnoop_now_ns() - began;
    evalsnoop_thread.pause_began = 0;
    if (!began || !evalsnoop_thread.lane)
        return;
    /* A finaliser can lose the GIL, and that wait must not count twice. */
    evalsnoop_thread.delays.gc_ns +=
        minus(pause, evalsnoop_thread.delays.gil_ns - evalsnoop_thread.gil_ns_before_pause);
    FOR_EACH_SHARE (share, evalsnoop_thread.lane, EVALSNOOP_FEATURE_GC) {
        if (leaves_out(share))
            continue;
        uint64_t stack = evalsnoop_stack_id(share);
        record_time(share, NULL, EVALSNOOP_KIND_PAUSE, stack, generation, pause)->sum[1] +=
            collected;
    }
}
