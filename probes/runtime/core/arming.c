/* Which slots of the control block are in force, and so which features the adapter is armed with.
 *
 * A tracer writes its request to a slot, and attaches to a probe of its own, called its lease. The
 * slot is in force while its checksum is right and the semaphore of that probe is up. Both are
 * needed. A probe is attached to a file, so the semaphore rises in every process of this binary,
 * traced or not, and only the slot says that this process is meant. But a slot outlives a tracer
 * that is killed, and only the semaphore says that the tracer has gone. A forked child inherits
 * both. */
#include "arming.h"

#include <string.h>

#include "adapter.h"
#include "usdt.h"

uint32_t evalsnoop_generation;

static uint32_t lock;
static struct evalsnoop_slot in_force[EVALSNOOP_SLOTS]; /* copies, which tracers cannot change */
static uint64_t armed_features;
static uint64_t probed_features; /* those that the per-event probes need */

static void set_token(int number, uint64_t token)
{
    STORE(in_force[number].token, token);
    STORE(evalsnoop_generation, evalsnoop_generation + 1);
}

/* The token is remembered, because the lease may later go to another tracer. Its semaphore then
 * rises again, and that must not bring this slot back into force. */
static void retire(int number)
{
    evalsnoop_control.retired[number] = in_force[number].token;
    set_token(number, 0);
}

static void read_slot(int number)
{
    const struct evalsnoop_slot *written = &evalsnoop_control.slots[number];
    struct evalsnoop_slot *copy = &in_force[number];
    uint64_t token = LOAD(written->token);
    if (token == evalsnoop_control.retired[number])
        token = 0;
    if (token == copy->token)
        return;
    memcpy(copy, written, sizeof *copy);
    bool whole = copy->token == token && copy->checksum == evalsnoop_slot_checksum(copy) &&
                 copy->lease < EVALSNOOP_LEASES;
    copy->features &= evalsnoop_control.features;
    memset(copy->patterns + sizeof copy->patterns - 2, 0, 2);
    copy->variable[sizeof copy->variable - 1] = '\0';
    if (!copy->slowest || copy->slowest > EVALSNOOP_MAX_SLOWEST)
        copy->features &= ~(uint64_t)EVALSNOOP_FEATURE_SLOWEST;
    set_token(number, whole ? token : 0);
}

static bool has_lost_its_tracer(int number)
{
    return LOAD(in_force[number].token) &&
           !lease_is_held(LOAD(in_force[number].lease) % EVALSNOOP_LEASES);
}

/* The features that the per-event probes need, for those that something is attached to. */
static uint64_t features_for_probes(void)
{
    return ((LOAD(evalsnoop_control.step_semaphore) ? EVALSNOOP_FEATURE_STEPS : 0) |
            (LOAD(evalsnoop_control.call_semaphore) ? EVALSNOOP_FEATURE_CALLS : 0) |
            (LOAD(evalsnoop_control.alloc_semaphore) ? EVALSNOOP_FEATURE_ALLOCS : 0)) &
           evalsnoop_control.features;
}

static void arm_adapter(void)
{
    uint64_t features = features_for_probes();
    if (features != probed_features)
        STORE(evalsnoop_generation, evalsnoop_generation + 1); /* lanes must empty their caches */
    STORE(probed_features, features);
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        if (in_force[number].token)
            features |= in_force[number].features;
    if (features & EVALSNOOP_FEATURE_PROFILE)
        features |= EVALSNOOP_FEATURE_CALLS;
    if (features & EVALSNOOP_FEATURE_SLOWEST)
        features |= EVALSNOOP_FEATURE_GC & evalsnoop_control.features;
    if (features != armed_features)
        evalsnoop_adapter->arm(features);
    armed_features = features;
}

static bool has_news(void)
{
    bool news = LOAD(evalsnoop_control.attention) || features_for_probes() != LOAD(probed_features);
    for (int number = 0; number < EVALSNOOP_SLOTS && !news; number++)
        news = has_lost_its_tracer(number);
    return news;
}

void evalsnoop_review_slots(void)
{
    if ((!has_news() && !LOAD(lock)) || !evalsnoop_adapter)
        return;

    evalsnoop_lock(&lock);
    if (!has_news()) { /* another thread has seen to it */
        evalsnoop_unlock(&lock);
        return;
    }
    /* This comes before `attention` is cleared, or other threads could miss both. */
    evalsnoop_wake_lanes();
    bool asked = __atomic_exchange_n(&evalsnoop_control.attention, 0, __ATOMIC_SEQ_CST);
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        if (asked)
            read_slot(number);
        if (has_lost_its_tracer(number))
            retire(number);
    }
    arm_adapter();
    evalsnoop_unlock(&lock);
}

uint64_t evalsnoop_slot_in_force(int number, struct evalsnoop_slot *copy)
{
    evalsnoop_lock(&lock);
    uint64_t token = in_force[number].token;
    if (token && copy)
        *copy = in_force[number];
    evalsnoop_unlock(&lock);
    return token;
}

void evalsnoop_arming_after_fork(void)
{
    lock = 0;
    for (int number = 0; number < EVALSNOOP_SLOTS; number++) {
        const struct evalsnoop_slot *written = &evalsnoop_control.slots[number];
        if (written->token && written->flags & EVALSNOOP_SLOT_NO_CHILDREN)
            evalsnoop_control.retired[number] = written->token;
        if (written->token || in_force[number].token)
            evalsnoop_control.attention = 1;
    }
}
