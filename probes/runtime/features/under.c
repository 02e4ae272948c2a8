/* Counting only what happens under the functions that a tracer selects.
 *
 * The stack itself is asked, at each event. Keeping a flag up to date as selected calls begin and
 * end would make the events cheaper, but every call dearer, and the flag would have to follow
 * exceptions, generators, greenlets and the calls that began before tracing did. The stack is right
 * about all of those, at any depth. So the work is in making the walk quick: code that no tracer
 * selects goes into a cache, and the adapter passes over its frames in a loop of its own. */
#include "under.h"

#include "../core/adapter.h"
#include "../core/names.h"

void evalsnoop_under_reset(struct evalsnoop_lane *lane)
{
    lane->narrowed_features = lane->narrowed_tracers = 0;
    lane->counters.selected_code = NULL;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_UNDER) {
        lane->narrowed_features |= share->features;
        lane->narrowed_tracers |= bit_of(share);
    }
}

static __attribute__((noinline)) unsigned find_selectors(struct evalsnoop_lane *lane,
                                                         const void *code)
{
    unsigned selectors = 0;
    bool is_known = true;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_UNDER) {
        const struct known *function = know(share, code, true);
        is_known &= function != NULL;
        selectors |= function && function->selected ? bit_of(share) : 0;
    }
    if (is_known && !selectors)
        lane->counters.passed_over[evalsnoop_cache_index(code, EVALSNOOP_IGNORED_CACHE_SIZE)] =
            code;
    if (is_known && selectors) {
        lane->counters.selected_code = code;
        lane->counters.selectors = selectors;
    }
    return selectors;
}

static unsigned selectors_of(struct evalsnoop_lane *lane, const void *code)
{
    if (code == lane->counters.selected_code)
        return lane->counters.selectors;
    return evalsnoop_passes_over(code) ? 0 : find_selectors(lane, code);
}

unsigned evalsnoop_not_under(struct evalsnoop_lane *lane, unsigned tracers)
{
    const struct evalsnoop_adapter *adapter = evalsnoop_adapter;
    for (const void *frame = adapter->current_frame(); frame && tracers;) {
        const void *code = adapter->code_of_interest(&frame);
        if (code)
            tracers &= ~selectors_of(lane, code);
    }
    return tracers;
}
