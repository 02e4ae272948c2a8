#include "handover.h"

#include "../core/names.h"
#include "open_calls.h"

enum {
    PART_BITS = 8,
};

/* One tracer's call. Its key is the address of its frame plus the number of the tracer's slot. */
struct parcel {
    struct call call;
    uint64_t token, function_id;
    uint8_t function_flags;
};

/* Under the same key, for a tracer whose calls have details. */
struct enclosure {
    struct node node;
    struct details details;
};

static struct part {
    _Alignas(128) uint32_t lock;
    struct table parcels, enclosures;
} parts[1 << PART_BITS];

static struct part *part_of(const void *frame)
{
    return &parts[(uintptr_t)frame * GOLDEN_RATIO >> 32 & ((1 << PART_BITS) - 1)];
}

static struct part *lock_part(const void *frame)
{
    struct part *part = part_of(frame);
    evalsnoop_lock(&part->lock);
    return part;
}

static const void *key_of(const struct share *share, const void *frame)
{
    return (const char *)frame + slot_of(share);
}

static struct node *find_or_add(struct table *table, size_t node_size, const void *key)
{
    if (!table->buckets && !evalsnoop_table_init(table, node_size))
        return NULL;
    struct node *node = table_find(table, key);
    return node ? node : table_add(table, key);
}

static bool enclose(struct part *part, const void *key, struct call *call)
{
    struct enclosure *enclosure =
        (struct enclosure *)find_or_add(&part->enclosures, sizeof *enclosure, key);
    if (enclosure)
        enclosure->details = *details_of(call);
    return enclosure != NULL;
}

static bool store(const struct share *share, struct call *call)
{
    const void *key = key_of(share, call->node.key);
    struct part *part = lock_part(call->node.key);
    struct parcel *parcel = NULL;
    if ((!(share->features & DETAIL_FEATURES) || enclose(part, key, call)) &&
        (parcel = (struct parcel *)find_or_add(&part->parcels, sizeof *parcel, key))) {
        struct node node = parcel->call.node;
        *parcel =
            (struct parcel){*call, share->slot.token, call->function->id, call->function->flags};
        parcel->call.node = node;
    }
    evalsnoop_unlock(&part->lock);
    return parcel != NULL;
}

void evalsnoop_set_down(const void *frame)
{
    FOR_EACH_TIMING (share) {
        struct node **link = table_link(&share->calls, frame);
        if (!*link)
            continue;
        /* The loader must have the yield before another lane can send what follows it. */
        if (traces(share)) {
            begin_moving(share->lane);
            evalsnoop_send_events(share);
            end_moving(share->lane);
        }
        if (!store(share, (struct call *)*link))
            count_no_memory(share);
        table_unlink(&share->calls, link);
    }
}

bool evalsnoop_is_set_down(const struct share *share, const void *frame)
{
    if (!LOAD(part_of(frame)->parcels.buckets))
        return false;
    struct part *part = lock_part(frame);
    const struct node *node =
        part->parcels.buckets ? table_find(&part->parcels, key_of(share, frame)) : NULL;
    bool is_there = node && ((const struct parcel *)node)->token == share->slot.token;
    evalsnoop_unlock(&part->lock);
    return is_there;
}

static bool fetch(const struct share *share, const void *frame, struct parcel *parcel)
{
    struct part *part = lock_part(frame);
    struct node **link =
        part->parcels.buckets ? table_link(&part->parcels, key_of(share, frame)) : NULL;
    bool is_there = link && *link;
    if (is_there) {
        *parcel = *(struct parcel *)*link;
        table_unlink(&part->parcels, link);
    }
    evalsnoop_unlock(&part->lock);
    return is_there && parcel->token == share->slot.token;
}

/* `call` is NULL if there was no memory for it. */
static void fetch_details(const struct share *share, const void *frame, struct call *call)
{
    struct part *part = lock_part(frame);
    struct node **link =
        part->enclosures.buckets ? table_link(&part->enclosures, key_of(share, frame)) : NULL;
    if (link && *link) {
        if (call)
            *details_of(call) = ((struct enclosure *)*link)->details;
        table_unlink(&part->enclosures, link);
    }
    evalsnoop_unlock(&part->lock);
}

static void reopen(struct share *share, const void *frame, const struct parcel *parcel,
                   struct known *function)
{
    struct call *call = function ? open_call(share, frame, function, false) : NULL;
    if (EVALSNOOP_UNLIKELY(share->features & DETAIL_FEATURES)) {
        if (call)
            evalsnoop_open_details(share, call);
        fetch_details(share, frame, call);
    }
    if (!call)
        return;
    struct node node = call->node;
    *call = parcel->call;
    call->node = node;
    call->function = function;
    call->parent = NULL;
    call->stack = NULL;
}

void evalsnoop_pick_up(const void *frame, const void *code)
{
    struct parcel parcel;
    FOR_EACH_TIMING (share)
        if (fetch(share, frame, &parcel))
            reopen(share, frame, &parcel, know(share, code, true));
}

/* The code may be gone, so the call gets a function that lasts only until it has ended. */
void evalsnoop_end_set_down(const void *frame)
{
    struct parcel parcel;
    struct known functions[EVALSNOOP_SLOTS];
    FOR_EACH_TIMING (share) {
        if (!fetch(share, frame, &parcel))
            continue;
        functions[slot_of(share)] = (struct known){
            .id = parcel.function_id, .flags = parcel.function_flags, .module_sent = true};
        reopen(share, frame, &parcel, &functions[slot_of(share)]);
    }
    evalsnoop_drop_frame(frame);
}

void evalsnoop_handover_release(void)
{
    for (struct part *part = parts; part < parts + (1 << PART_BITS); part++) {
        if (!LOAD(part->parcels.buckets))
            continue;
        evalsnoop_lock(&part->lock);
        evalsnoop_table_release(&part->parcels);
        evalsnoop_table_release(&part->enclosures);
        evalsnoop_unlock(&part->lock);
    }
}

/* A part that another thread was changing cannot be trusted, and so is not freed. */
void evalsnoop_handover_after_fork(void)
{
    for (struct part *part = parts; part < parts + (1 << PART_BITS); part++)
        if (part->lock)
            *part = (struct part){0};
    evalsnoop_handover_release();
}
