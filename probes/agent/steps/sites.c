#include "agent/steps/sites.h"

#include "agent/adapter.h"

EVALSNOOP_TLS const uint8_t *sites_latest;

void sites_count_slowly(unsigned opcode, const uint8_t *const *places)
{
    struct evalsnoop_dispatched dispatched;
    adapter_check_mail();
    sites_latest = sites_describe(opcode, places, &dispatched);
    sites_count_new(&dispatched, frame_of_thread(cpython.current_thread()), sites_latest,
                    routes_features);
    if (sites_may_end_thread(opcode))
        evalsnoop_disown_sites();
}
