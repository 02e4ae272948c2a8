/* A lane's counters for each instruction address. */
#pragma once

#include "evalsnoop/sites.h"
#include "lane.h"

#pragma GCC visibility push(hidden)

struct site_memory {
    struct evalsnoop_site_index index;
    struct evalsnoop_site sites[EVALSNOOP_MAX_SITES];
};

/* The runtime's own part of a site. */
struct __attribute__((may_alias)) site_links {
    uint32_t in_bucket, in_code; /* the offsets of the next sites */
    uint64_t within : 63, is_specialised : 1;
};

_Static_assert(sizeof(struct site_links) == sizeof((struct evalsnoop_site *)0)->own, "it must fit");

static inline struct site_links *links_of(struct evalsnoop_site *site)
{
    return (struct site_links *)site->own;
}

/* Counts the site's latest miss, if that has not been noticed. */
static inline void settle_site(struct evalsnoop_site *site)
{
    uintptr_t address = LOAD(site->address);
    if (!site->step || !address)
        return;
    uint32_t now = evalsnoop_site_bytes((const void *)address);
    if (evalsnoop_site_has_missed(site->seen, site->step, now))
        STORE(site->both,
              (uint64_t)(site->misses + 1) << 32 | (now & ~0xffU) | (uint8_t)site->seen);
}

static inline void arrive_at_site(struct evalsnoop_site *site,
                                  const struct evalsnoop_dispatched *dispatched)
{
    site->seen = dispatched->opcode;
    if (dispatched->step)
        site->seen |= evalsnoop_site_bytes(dispatched->here) & ~0xffU;
    STORE(site->step, dispatched->step);
    site->count += !dispatched->is_repeat;
}

/* What the sites of one piece of code have in common. */
struct site_code {
    struct node node;
    uint64_t id;
    struct evalsnoop_unit *units; /* NULL if no tracer selects it */
    uint32_t latest;              /* the offset of its newest site, or 0 */
    uint8_t audience;
};

/* See evalsnoop_allow_sites(). */
bool evalsnoop_sites_are_allowed(void);
/* Whether the lane must be flushed, and its sites released, before another is added. */
bool evalsnoop_sites_are_full(const struct evalsnoop_lane *lane);
/* Gets the lane's memory for sites, if it has none yet. The next three need that. */
bool evalsnoop_sites_reserve(struct evalsnoop_lane *lane);

/* NULL if the code has no sites yet, and for the second if there is no memory. */
struct site_code *evalsnoop_sites_find_code(struct evalsnoop_lane *lane, const void *code);
struct site_code *evalsnoop_sites_add_code(struct evalsnoop_lane *lane, const void *code,
                                           const struct site_code *model);

void evalsnoop_sites_add(struct evalsnoop_lane *lane, struct site_code *code,
                         const struct evalsnoop_dispatched *dispatched, struct evalsnoop_key key);

/* These go before and after a flush. The first counts the misses that have not been noticed. */
void evalsnoop_sites_settle(struct evalsnoop_lane *lane);
void evalsnoop_sites_clear(struct evalsnoop_lane *lane);

/* Frees all sites, with any counts that have not been sent. */
void evalsnoop_sites_release(struct evalsnoop_lane *lane);

#pragma GCC visibility pop
