/* Counting an instruction that has a site which is not at the front of its bucket, or has changed.
 * The agent's stubs do not save the vector registers for what is in this file. */
#ifndef __clang__
#pragma GCC target("general-regs-only")
#elif defined(__x86_64__)
#pragma clang attribute push(__attribute__((target("no-sse"))), apply_to = function)
#endif

#include "site_table.h"

/* Ends the previous execution at this address, which was counted in `site`. */
static void depart(struct evalsnoop_site *site, bool is_repeat)
{
    if (!is_repeat)
        settle_site(site);
    STORE(site->step, 0);
    site->misses += is_repeat && links_of(site)->is_specialised;
}

/* The link to the site for this address and opcode, or one that holds 0. `previous` is set to the
 * site that was used last at this address. Closed sites are unlinked on the way. */
static uint32_t *search(struct evalsnoop_site_index *index, uint32_t *link,
                        const struct evalsnoop_dispatched *dispatched,
                        struct evalsnoop_site **previous)
{
    while (*link) {
        struct evalsnoop_site *site = evalsnoop_site_at(index, *link);
        struct site_links *links = links_of(site);
        if (!site->address) {
            *link = links->in_bucket;
            continue;
        }
        if (site->address == (uintptr_t)dispatched->here &&
            links->within == (uintptr_t)dispatched->within) {
            *previous = *previous ? *previous : site;
            if ((uint8_t)site->seen == dispatched->opcode)
                break;
        }
        link = &links->in_bucket;
    }
    return link;
}

bool evalsnoop_count_site(const struct evalsnoop_dispatched *dispatched)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane || !(lane->features & EVALSNOOP_FEATURE_SITES))
        return true;
    if (!lane->sites.memory)
        return false;
    struct evalsnoop_site_index *index = evalsnoop_thread.sites = &lane->sites.memory->index;
    struct evalsnoop_site *previous = NULL;
    uint32_t *bucket = evalsnoop_site_bucket(index, (uintptr_t)dispatched->here);
    uint32_t *link = search(index, bucket, dispatched, &previous), offset = *link;
    if (previous)
        depart(previous, dispatched->is_repeat);
    if (dispatched->is_repeat && !dispatched->is_specialised)
        return true; /* it is no execution, and cannot miss */
    if (!offset)
        return false;
    struct evalsnoop_site *site = evalsnoop_site_at(index, offset);
    *link = links_of(site)->in_bucket;
    links_of(site)->in_bucket = *bucket;
    *bucket = offset;
    arrive_at_site(site, dispatched);
    return true;
}

#if defined(__clang__) && defined(__x86_64__)
#pragma clang attribute pop
#endif
