/* What was allocated while tracing, and has not been freed.
 *
 * The death of an object counts only if its birth did. So each object that is born while tracing
 * has its size written in shadow memory, which has 4 bytes for every 16 of the address space. The
 * shadow memory is mapped a region at a time, only where such objects are, and is found through two
 * levels of tables: zones, then regions. Sampled blocks are few, and are kept in a hash table.
 *
 * The program's needs come first, so the shadow memory is given back when the interpreter's
 * allocator runs short. Nothing tells the runtime when mmap() or a new thread runs short, so it is
 * also given back before it outgrows a small part of a limited address space. The objects that were
 * live at that time stay so in the report, and later ones are counted as lost.
 *
 * The peak (peak.c) needs only the sampled blocks. Those are followed to the end for its sake. */
#include "live.h"

#include <errno.h>
#include <string.h>

#include "../core/batch.h"
#include "../core/names.h"
#include "peak.h"
#include "type_cache.h"
#include "under.h"

enum {
    ZONE_BITS = 34,
    REGION_BITS = 20,
    GRAIN_BITS = 4,
    ZONES = 1 << (EVALSNOOP_ADDRESS_BITS - ZONE_BITS),
    REGIONS_IN_ZONE = 1 << (ZONE_BITS - REGION_BITS),
    SMALL_SHADOW_BYTES = 4 << 20,
    /* Beyond that size, it may take one part in this many of the address space's limit. */
    SHARES_OF_LIMIT = 16,
};

/* This bit is set in the size of an object that has died. The size is kept in case it is
 * revived. */
#define DEAD 0x80000000U

/* The agent is optimised as one unit, and gains from having these inside its own hook. */
#define HOT inline __attribute__((always_inline))

struct region {
    uint32_t sizes[1 << (REGION_BITS - GRAIN_BITS)];
};

struct zone {
    struct region *regions[REGIONS_IN_ZONE];
};

struct sample {
    struct node node;
    uint64_t stack, bytes, requests;
};

/* Objects are followed only in the first state. In the others the live totals do not change. */
enum live_state {
    FOLLOWING,
    UNWANTED, /* the tracer asks only for the peak */
    OUT_OF_MEMORY,
    PROGRAM_ENDED,
};

struct live {
    struct share *share;
    enum live_state state;
    bool seeks_peak;
    size_t shadow_bytes;
    struct table samples;
    struct zone *zones[ZONES];
};

struct live *evalsnoop_live_new(struct share *share)
{
    struct live *live = evalsnoop_pages(sizeof *live);
    if (!live)
        return NULL;
    live->share = share;
    live->state = share->slot.features & EVALSNOOP_FEATURE_LIVE ? FOLLOWING : UNWANTED;
    bool wants_peak = share->slot.features & EVALSNOOP_FEATURE_PEAK;
    if (evalsnoop_table_init(&live->samples, sizeof(struct sample)) &&
        (!wants_peak || (live->seeks_peak = evalsnoop_peak_join(share))))
        return live;
    evalsnoop_live_free(live);
    return NULL;
}

static void release_shadow(struct live *live)
{
    for (struct zone **zone = live->zones; zone < live->zones + ZONES; zone++) {
        if (!*zone)
            continue;
        for (size_t i = 0; i < REGIONS_IN_ZONE; i++)
            if ((*zone)->regions[i])
                evalsnoop_free_pages((*zone)->regions[i], sizeof(struct region));
        evalsnoop_free_pages(*zone, sizeof **zone);
        *zone = NULL;
    }
    live->shadow_bytes = 0;
    if (live->share->lane)
        memset(live->share->lane->recent_regions, 0, sizeof live->share->lane->recent_regions);
}

void evalsnoop_live_free(struct live *live)
{
    if (live->seeks_peak)
        evalsnoop_peak_leave(live->share);
    release_shadow(live);
    evalsnoop_table_release(&live->samples);
    evalsnoop_free_pages(live, sizeof *live);
}

/* The hooks of objects need no test of the state: with no shadow memory they find no death, and
 * every birth goes to add_shadow(). */
static void stop_following(struct live *live, enum live_state reason)
{
    live->state = reason;
    release_shadow(live);
    if (!live->seeks_peak || reason == PROGRAM_ENDED)
        evalsnoop_table_empty(&live->samples);
}

static struct live *current(void)
{
    return evalsnoop_thread.lane ? evalsnoop_thread.lane->live : NULL;
}

EVALSNOOP_INLINE struct zone **zone_of(struct live *live, const void *object)
{
    return &live->zones[((uintptr_t)object >> ZONE_BITS) % ZONES];
}

EVALSNOOP_INLINE struct region **region_in(struct zone *zone, const void *object)
{
    return &zone->regions[((uintptr_t)object >> REGION_BITS) % REGIONS_IN_ZONE];
}

/* Where the object's size is kept, or NULL if its region has no shadow memory. */
EVALSNOOP_INLINE uint32_t *shadow_of(struct live *live, const void *object)
{
    struct zone *zone = *zone_of(live, object);
    struct region *region = zone ? *region_in(zone, object) : NULL;
    return region ? &region->sizes[(uintptr_t)object % (1 << REGION_BITS) >> GRAIN_BITS] : NULL;
}

/* The same from the lane's cache. The five loads of the long way each wait for the one before. */
EVALSNOOP_INLINE uint32_t *recent_shadow_of(const struct evalsnoop_lane *lane, const void *object)
{
    uintptr_t number = (uintptr_t)object >> REGION_BITS;
    if (EVALSNOOP_UNLIKELY(!lane || lane->recent_regions[number % RECENT_REGIONS].number != number))
        return NULL;
    uint32_t *sizes = lane->recent_regions[number % RECENT_REGIONS].sizes;
    if (!sizes)
        __builtin_unreachable();
    return &sizes[(uintptr_t)object % (1 << REGION_BITS) >> GRAIN_BITS];
}

static uint32_t *find_shadow_of(struct live *live, const void *object)
{
    uintptr_t number = (uintptr_t)object >> REGION_BITS;
    uint32_t *size = shadow_of(live, object);
    /* With nothing in the cache every birth takes the slow path, where the stack can be asked. */
    if (size && number && !is_narrowed(live->share))
        live->share->lane->recent_regions[number % RECENT_REGIONS] =
            (struct recent_region){number, (*region_in(*zone_of(live, object), object))->sizes};
    return size;
}

static __attribute__((noinline)) void count_by_type(struct live *live, uint32_t kind,
                                                    const void *type, size_t bytes)
{
    const struct known *known = know(live->share, type, false);
    if (known)
        record_amount(live->share, kind, known->id, bytes);
}

static void *take_shadow(struct live *live, size_t size)
{
    size_t excess = minus(live->shadow_bytes + size, SMALL_SHADOW_BYTES);
    if (excess && excess > evalsnoop_address_space() / SHARES_OF_LIMIT)
        return NULL;
    void *pages = evalsnoop_spare_pages(size);
    live->shadow_bytes += pages ? size : 0;
    return pages;
}

/* Maps the shadow memory for an object. If it cannot, it returns NULL and counts the object as dead
 * at once, so that it does not seem to leak. */
static __attribute__((noinline)) uint32_t *add_shadow(struct live *live, const void *object,
                                                      const void *type, size_t bytes)
{
    if (live->state == FOLLOWING) {
        struct zone **zone = zone_of(live, object);
        if ((*zone || (*zone = take_shadow(live, sizeof **zone))) &&
            (*region_in(*zone, object) = take_shadow(live, sizeof(struct region))))
            return shadow_of(live, object);
        stop_following(live, OUT_OF_MEMORY);
    }
    if (live->state == OUT_OF_MEMORY)
        count_no_memory(live->share);
    count_by_type(live, EVALSNOOP_KIND_DIED, type, bytes);
    return NULL;
}

EVALSNOOP_INLINE void follow(struct live *live, const void *object, const void *type, size_t bytes)
{
    uint32_t *size = find_shadow_of(live, object);
    if (size || (size = add_shadow(live, object, type, bytes)))
        *size = bytes < DEAD ? (uint32_t)bytes : DEAD - 1;
}

/* Returns whether the tracer wants the object. If not, this wipes out the size of the one that was
 * there before, which a finaliser of the new one would revive. */
static bool follow_if_wanted(struct live *live, const void *object, const void *type, size_t bytes)
{
    if (!leaves_out(live->share)) {
        follow(live, object, type, bytes);
        return true;
    }
    uint32_t *size = shadow_of(live, object);
    if (size && *size)
        *size = 0;
    return false;
}

static __attribute__((noinline)) void born_slowly(const void *object, const void *type,
                                                  size_t bytes)
{
    struct live *live = current();
    if (live)
        follow_if_wanted(live, object, type, bytes);
    evalsnoop_count_object(type, bytes);
}

/* Every call here is a tail call, so that no register is saved. */
HOT void evalsnoop_object_born(const void *object, const void *type, size_t bytes)
{
    uint32_t *size = recent_shadow_of(evalsnoop_thread.lane, object);
    if (EVALSNOOP_UNLIKELY(!size || bytes >= DEAD)) {
        born_slowly(object, type, bytes);
        return;
    }
    *size = (uint32_t)bytes;
    evalsnoop_count_object(type, bytes);
}

void evalsnoop_object_reborn(const void *object, const void *type, size_t bytes)
{
    struct live *live = current();
    if (live && follow_if_wanted(live, object, type, bytes))
        count_by_type(live, EVALSNOOP_KIND_REBORN, type, bytes);
}

EVALSNOOP_INLINE void count_death(const void *type, size_t bytes)
{
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    size_t index = type_entry(counters, type);
    if (EVALSNOOP_UNLIKELY(counters->types[index] != type)) {
        count_by_type(current(), EVALSNOOP_KIND_DIED, type, bytes);
        return;
    }
    counters->deaths[index].count++;
    counters->deaths[index].sum[0] += bytes;
}

EVALSNOOP_INLINE void mark_dead(uint32_t *size, const void *type)
{
    uint32_t bytes = *size;
    if (!bytes || bytes & DEAD)
        return;
    *size = bytes | DEAD;
    count_death(type, bytes);
}

static __attribute__((noinline)) void died_slowly(const void *object, const void *type)
{
    uint32_t *size = current() ? find_shadow_of(current(), object) : NULL;
    if (size)
        mark_dead(size, type);
}

HOT void evalsnoop_object_died(const void *object, const void *type)
{
    uint32_t *size = recent_shadow_of(evalsnoop_thread.lane, object);
    if (EVALSNOOP_UNLIKELY(!size))
        died_slowly(object, type);
    else
        mark_dead(size, type);
}

void evalsnoop_live_leave_out(const void *type, size_t bytes)
{
    if (current() && !leaves_out(current()->share))
        count_death(type, bytes);
    evalsnoop_count_object(type, bytes);
}

void evalsnoop_object_revived(const void *object, const void *type)
{
    struct live *live = current();
    uint32_t *size = live ? shadow_of(live, object) : NULL;
    if (size && *size & DEAD) {
        *size &= ~DEAD;
        count_by_type(live, EVALSNOOP_KIND_REBORN, type, *size);
    }
}

const void *evalsnoop_live_first(const void *start, size_t reach)
{
    struct live *live = current();
    const uint32_t *size = NULL;
    for (const char *at = start; live && at <= (const char *)start + reach; at += 1 << GRAIN_BITS) {
        size = size && (uintptr_t)at % (1 << REGION_BITS) ? size + 1 : shadow_of(live, at);
        if (size && *size && !(*size & DEAD))
            return at;
    }
    return NULL;
}

static void count_freed(struct live *live, struct sample sample)
{
    struct evalsnoop_record *record =
        record_for(live->share, EVALSNOOP_KIND_SAMPLE_FREED, sample.stack, 0);
    record->count++;
    record->sum[0] += sample.bytes;
    record->sum[1] += sample.requests;
}

static struct amount amount_of(struct sample sample)
{
    return (struct amount){1, sample.bytes, sample.requests};
}

/* Fails if there is no memory. */
static bool keep(struct live *live, const void *block, struct sample sample)
{
    struct sample *kept = (struct sample *)table_add(&live->samples, block);
    if (!kept)
        return false;
    sample.node = kept->node;
    *kept = sample;
    if (!live->seeks_peak || evalsnoop_peak_take(live->share, sample.stack, amount_of(sample)))
        return true;
    table_remove(&live->samples, &kept->node);
    return false;
}

void evalsnoop_live_keep(struct live *live, const void *block, const struct evalsnoop_record *taken)
{
    struct sample sample = {
        .stack = taken->key.id, .bytes = taken->sum[0], .requests = taken->sum[1]};
    bool is_wanted = live->state == FOLLOWING || (live->seeks_peak && live->state != PROGRAM_ENDED);
    bool is_kept = is_wanted && keep(live, block, sample);
    if (live->state == OUT_OF_MEMORY || (is_wanted && !is_kept))
        count_no_memory(live->share);
    /* A block whose freeing will not be counted must not seem to leak. */
    if (live->share->features & EVALSNOOP_FEATURE_LIVE && !(is_kept && live->state == FOLLOWING))
        count_freed(live, sample);
}

static __attribute__((noinline)) void drop_sample(struct live *live, struct node **link)
{
    struct sample sample = *(struct sample *)*link;
    table_unlink(&live->samples, link);
    if (live->state == FOLLOWING)
        count_freed(live, sample);
    if (live->seeks_peak)
        evalsnoop_peak_free(live->share, sample.stack, amount_of(sample));
}

void evalsnoop_block_freed(const void *block)
{
    struct live *live = current();
    struct node **link = live ? table_link(&live->samples, block) : NULL;
    if (EVALSNOOP_UNLIKELY(link && *link))
        drop_sample(live, link);
}

bool evalsnoop_make_room(size_t size)
{
    struct live *live = current();
    /* A failure that is not for lack of memory, such as one that a test has arranged, must
     * stand. */
    if (!live || !live->shadow_bytes || errno != ENOMEM)
        return false;
    /* The data is given up only if the request would then succeed. */
    if (size > live->shadow_bytes) {
        void *rest = evalsnoop_pages(size - live->shadow_bytes);
        if (!rest)
            return false;
        evalsnoop_free_pages(rest, size - live->shadow_bytes);
    }
    stop_following(live, OUT_OF_MEMORY);
    count_no_memory(live->share);
    return true;
}

void evalsnoop_live_end(void)
{
    struct live *live = current();
    if (live)
        stop_following(live, PROGRAM_ENDED);
}
