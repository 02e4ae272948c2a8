/* What was allocated while tracing, and has not been freed.
 *
 * The death of an object counts only if its birth did, so each object born while tracing has its
 * size written in a shadow of the address space: 4 bytes for every 16. Only the shadow of pages
 * that hold such objects takes memory. Sampled blocks are few, and are kept in a table. */
#include "runtime.h"

enum {
    ADDRESS_BITS = 47,
    REGION_BITS = 26,
    GRAIN_BITS = 4,
};

struct region {
    struct region *next;
    struct region **entry; /* in by_address */
    uint32_t sizes[1 << (REGION_BITS - GRAIN_BITS)];
};

struct sample {
    struct node node;
    uint64_t stack, bytes, requests;
};

struct live {
    struct tracer *tracer;
    bool frozen; /* the program has ended: nothing more is born, and nothing dies */
    struct table samples;
    struct region *regions;
    struct region *by_address[1 << (ADDRESS_BITS - REGION_BITS)];
};

struct live *evalsnoop_live_new(struct tracer *tracer)
{
    struct live *live = evalsnoop_pages(sizeof *live);
    if (!live)
        return NULL;
    live->tracer = tracer;
    if (evalsnoop_table_init(&live->samples, sizeof(struct sample)))
        return live;
    evalsnoop_live_free(live);
    return NULL;
}

void evalsnoop_live_free(struct live *live)
{
    for (struct region *region = live->regions, *next; region; region = next) {
        next = region->next;
        evalsnoop_free_pages(region, sizeof *region);
    }
    evalsnoop_table_release(&live->samples);
    evalsnoop_free_pages(live, sizeof *live);
}

static struct live *current(void)
{
    return evalsnoop_thread.lane ? evalsnoop_thread.lane->live : NULL;
}

static struct region **region_of(struct live *live, const void *object)
{
    return &live->by_address[(uintptr_t)object >> REGION_BITS &
                             ((1 << (ADDRESS_BITS - REGION_BITS)) - 1)];
}

static uint32_t *shadow_in(struct region *region, const void *object)
{
    return &region->sizes[((uintptr_t)object & ((1 << REGION_BITS) - 1)) >> GRAIN_BITS];
}

static __attribute__((noinline)) void count_by_type(struct live *live, uint32_t kind,
                                                    const void *type, size_t bytes)
{
    const struct known *known = know(live->tracer, type, false);
    if (known)
        record_amount(live->tracer, kind, known->id, bytes);
}

/* Returns false if the object cannot be followed, and has been counted as dead already. */
static __attribute__((noinline)) bool add_region(struct live *live, const void *object,
                                                 const void *type, size_t bytes)
{
    struct region *region = live->frozen ? NULL : evalsnoop_pages(sizeof *region);
    if (!region) {
        if (!live->frozen)
            count_no_memory(live->tracer);
        count_by_type(live, EVALSNOOP_KIND_DIED, type, bytes);
        return false;
    }
    region->next = live->regions;
    region->entry = region_of(live, object);
    live->regions = *region->entry = region;
    return true;
}

EVALSNOOP_INLINE void follow(struct live *live, const void *object, const void *type, size_t bytes)
{
    if (EVALSNOOP_UNLIKELY(!*region_of(live, object)) && !add_region(live, object, type, bytes))
        return;
    *shadow_in(*region_of(live, object), object) =
        bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX;
}

void evalsnoop_object_born(const void *object, const void *type, size_t bytes)
{
    struct live *live = current();
    if (live)
        follow(live, object, type, bytes);
    evalsnoop_count_object(type, bytes);
}

void evalsnoop_object_reborn(const void *object, const void *type, size_t bytes)
{
    struct live *live = current();
    if (live) {
        follow(live, object, type, bytes);
        count_by_type(live, EVALSNOOP_KIND_REBORN, type, bytes);
    }
}

void evalsnoop_object_died(const void *object, const void *type)
{
    struct live *live = current();
    struct region *region = live ? *region_of(live, object) : NULL;
    uint32_t bytes = region ? *shadow_in(region, object) : 0;
    if (!bytes)
        return;
    *shadow_in(region, object) = 0;
    struct evalsnoop_counters *counters = evalsnoop_thread.counters;
    size_t slot = evalsnoop_cache_slot(type, EVALSNOOP_TYPE_SLOTS);
    if (EVALSNOOP_UNLIKELY(counters->types[slot] != type)) {
        count_by_type(live, EVALSNOOP_KIND_DIED, type, bytes);
        return;
    }
    counters->deaths[slot].count++;
    counters->deaths[slot].sum[0] += bytes;
}

static __attribute__((noinline)) void count_freed(struct live *live, struct sample sample)
{
    struct evalsnoop_record *record =
        record_for(live->tracer, EVALSNOOP_KIND_SAMPLE_FREED, sample.stack, 0);
    record->count++;
    record->sum[0] += sample.bytes;
    record->sum[1] += sample.requests;
}

void evalsnoop_live_keep(struct live *live, const void *block, const struct evalsnoop_record *taken)
{
    struct sample sample = {
        .stack = taken->key.id, .bytes = taken->sum[0], .requests = taken->sum[1]};
    struct sample *kept = live->frozen ? NULL : (struct sample *)table_add(&live->samples, block);
    if (kept) {
        sample.node = kept->node;
        *kept = sample;
        return;
    }
    if (!live->frozen)
        count_no_memory(live->tracer);
    count_freed(live, sample);
}

void evalsnoop_block_freed(const void *block)
{
    struct live *live = current();
    struct node **link = live ? table_link(&live->samples, block) : NULL;
    if (EVALSNOOP_UNLIKELY(link && *link)) {
        struct sample sample = *(struct sample *)*link;
        table_unlink(&live->samples, link);
        count_freed(live, sample);
    }
}

/* With no regions and no samples, no death is found, and every birth goes the slow way. */
void evalsnoop_finalizing(void)
{
    struct live *live = current();
    if (live) {
        live->frozen = true;
        for (struct region *region = live->regions; region; region = region->next)
            *region->entry = NULL;
        evalsnoop_table_empty(&live->samples);
    }
    evalsnoop_goodbye();
}
