#include "lane.h"

struct evalsnoop_counters evalsnoop_unread_counters;
struct evalsnoop_site_index evalsnoop_no_sites;

/* The agent's stubs refer to it from assembly, which link-time optimisation cannot see. */
__attribute__((used)) EVALSNOOP_TLS struct evalsnoop_thread evalsnoop_thread = {
    .counters = &evalsnoop_unread_counters,
    .previous_opcode = EVALSNOOP_NO_OPCODE,
    .sites = &evalsnoop_no_sites,
};

struct evalsnoop_lane *evalsnoop_find_lane(const void *lock)
{
    FOR_EACH_LANE (lane)
        if (LOAD(lane->lock) == lock)
            return lane;
    return NULL;
}

void evalsnoop_wake_lanes(void)
{
    FOR_EACH_LANE (lane) {
        evalsnoop_lock(&lane->mailbox.lock);
        wake_owner(&lane->mailbox);
        evalsnoop_unlock(&lane->mailbox.lock);
    }
}
