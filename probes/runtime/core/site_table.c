/* A counter for each instruction address.
 *
 * A site counts one instruction under one opcode. A lane's sites lie in an array that only grows,
 * where BPF and the loader read them, and a hash table by address leads to them. The site that was
 * used last is at the front of its bucket. So a stub needs to look only there, and never has to
 * know which code is running. When the array is full, the lane is flushed and starts anew.
 *
 * No stub sees a specialised instruction miss: its handler jumps straight to the general one. But
 * that handler then does one of two things. Mostly it counts down the word after the instruction,
 * which the site finds changed at its next execution or at a flush. Otherwise it dispatches the
 * instruction a second time, as when the word has reached zero, and always in CPython 3.11.
 *
 * Only the thread inside the lane counts. But any thread may free code, whose bytecode must then
 * not be read again. So that thread closes the code's sites at once, under a lock that is also held
 * to add sites and to go through all of them. */
#include "site_table.h"

enum {
    MAX_UNIT_BYTES = 64 << 20,
};

static bool are_allowed;

/* Adding sites */

bool evalsnoop_sites_are_full(const struct evalsnoop_lane *lane)
{
    return lane->view.site_count == EVALSNOOP_MAX_SITES || lane->sites.units.size > MAX_UNIT_BYTES;
}

bool evalsnoop_sites_reserve(struct evalsnoop_lane *lane)
{
    struct sites *sites = &lane->sites;
    evalsnoop_lock(&sites->lock);
    if (!sites->memory && (sites->memory = evalsnoop_spare_pages(sizeof *sites->memory)))
        STORE(lane->view.sites, ADDRESS(sites->memory->sites));
    bool has_memory =
        sites->memory &&
        (sites->by_code.buckets || evalsnoop_table_init(&sites->by_code, sizeof(struct site_code)));
    evalsnoop_unlock(&sites->lock);
    return has_memory;
}

struct site_code *evalsnoop_sites_find_code(struct evalsnoop_lane *lane, const void *code)
{
    evalsnoop_lock(&lane->sites.lock);
    struct node *node = table_find(&lane->sites.by_code, code);
    evalsnoop_unlock(&lane->sites.lock);
    return (struct site_code *)node;
}

struct site_code *evalsnoop_sites_add_code(struct evalsnoop_lane *lane, const void *code,
                                           const struct site_code *model)
{
    evalsnoop_lock(&lane->sites.lock);
    struct site_code *added =
        LOAD(are_allowed) ? (struct site_code *)table_add(&lane->sites.by_code, code) : NULL;
    if (added)
        *added = (struct site_code){added->node, model->id, model->units, 0, model->audience};
    evalsnoop_unlock(&lane->sites.lock);
    return added;
}

void evalsnoop_sites_add(struct evalsnoop_lane *lane, struct site_code *code,
                         const struct evalsnoop_dispatched *dispatched, struct evalsnoop_key key)
{
    struct site_memory *memory = lane->sites.memory;
    struct evalsnoop_site *site = &memory->sites[lane->view.site_count];
    uint32_t *bucket = evalsnoop_site_bucket(&memory->index, (uintptr_t)dispatched->here);
    evalsnoop_lock(&lane->sites.lock);
    if (LOAD(are_allowed)) {
        *site = (struct evalsnoop_site){
            .address = ADDRESS(dispatched->here), .audience = code->audience, .key = key};
        *links_of(site) = (struct site_links){*bucket, code->latest, (uintptr_t)dispatched->within,
                                              dispatched->is_specialised};
        arrive_at_site(site, dispatched);
        *bucket = code->latest = (uint32_t)((char *)site - (char *)memory);
        STORE(lane->view.site_count, lane->view.site_count + 1);
    }
    evalsnoop_unlock(&lane->sites.lock);
}

/* Flushing */

static struct evalsnoop_site *end_of_sites(const struct evalsnoop_lane *lane)
{
    return lane->sites.memory->sites + lane->view.site_count;
}

/* This also makes the sites resident, which BPF needs. */
void evalsnoop_sites_settle(struct evalsnoop_lane *lane)
{
    if (!lane->sites.memory)
        return;
    evalsnoop_lock(&lane->sites.lock);
    for (struct evalsnoop_site *site = lane->sites.memory->sites; site < end_of_sites(lane); site++)
        settle_site(site);
    evalsnoop_unlock(&lane->sites.lock);
}

/* Nothing has run since the sites were settled, so closing one meanwhile adds no miss. */
void evalsnoop_sites_clear(struct evalsnoop_lane *lane)
{
    if (!lane->sites.memory)
        return;
    for (struct evalsnoop_site *site = lane->sites.memory->sites; site < end_of_sites(lane); site++)
        if (site->count || site->misses)
            site->count = site->misses = 0;
}

/* Closing sites. They keep their counts until the next flush. */

static void close_site(struct evalsnoop_site *site)
{
    settle_site(site);
    STORE(site->address, 0);
}

void evalsnoop_forget_sites(const void *code)
{
    if (!LOAD(are_allowed))
        return;
    FOR_EACH_LANE (lane) {
        struct sites *sites = &lane->sites;
        evalsnoop_lock(&sites->lock);
        struct node **link = sites->by_code.buckets ? table_link(&sites->by_code, code) : NULL;
        if (link && *link) {
            for (uint32_t offset = ((struct site_code *)*link)->latest; offset;) {
                struct evalsnoop_site *site = evalsnoop_site_at(&sites->memory->index, offset);
                close_site(site);
                offset = links_of(site)->in_code;
            }
            table_unlink(&sites->by_code, link);
        }
        evalsnoop_unlock(&sites->lock);
    }
}

static void close_all(struct evalsnoop_lane *lane, bool forgets_code)
{
    struct sites *sites = &lane->sites;
    evalsnoop_lock(&sites->lock);
    for (; sites->closed < lane->view.site_count; sites->closed++)
        close_site(&sites->memory->sites[sites->closed]);
    if (forgets_code && sites->by_code.buckets)
        evalsnoop_table_empty(&sites->by_code);
    evalsnoop_unlock(&sites->lock);
}

void evalsnoop_disown_sites(void)
{
    if (evalsnoop_thread.lane)
        close_all(evalsnoop_thread.lane, false);
}

void evalsnoop_allow_sites(bool is_allowed)
{
    if (__atomic_exchange_n(&are_allowed, is_allowed, __ATOMIC_SEQ_CST) && !is_allowed)
        FOR_EACH_LANE (lane)
            close_all(lane, true);
}

bool evalsnoop_sites_are_allowed(void)
{
    return LOAD(are_allowed);
}

void evalsnoop_sites_release(struct evalsnoop_lane *lane)
{
    struct sites *sites = &lane->sites;
    evalsnoop_thread.sites = &evalsnoop_no_sites;
    if (!sites->memory)
        return;
    evalsnoop_lock(&sites->lock);
    STORE(lane->view.site_count, 0);
    evalsnoop_free_pages(sites->memory, sizeof *sites->memory);
    sites->memory = NULL;
    sites->closed = 0;
    evalsnoop_table_release(&sites->by_code);
    evalsnoop_arena_release(&sites->units);
    evalsnoop_unlock(&sites->lock);
}
