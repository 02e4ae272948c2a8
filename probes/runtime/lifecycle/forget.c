/* Forgetting code, types and frames that the interpreter frees. Lanes know these by address, so the
 * next thing at the same address would otherwise be counted under the old name.
 *
 * With a GIL, the thread that frees something is inside the only lane that must know. With no
 * common lock each thread has a lane of its own, and the others run on meanwhile. So they get mail:
 * the address goes on a list in their lane, and a flag is set in their thread-local storage, which
 * they test at their next hook. A thread that is blocked would never read that list, so the sender
 * enters its lane and does the work itself. */
#include "forget.h"

#include <string.h>

#include "../core/batch.h"
#include "../core/site_table.h"
#include "../features/callers.h"
#include "../features/lines.h"
#include "../features/shadow_stack.h"
#include "../features/type_cache.h"

enum {
    FIRST_INBOX_BYTES = 4096,
    MAX_INBOX_BYTES = 1 << 20, /* a limit for threads that stay in machine code, and read no mail */
};

void evalsnoop_forget(const void *address)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane)
        return;
    FOR_EACH_SHARE (share, lane, ANY_FEATURE) {
        struct node **link = table_link(&share->known, address);
        const struct sampled_known *known = (struct sampled_known *)*link;
        if (known && share->features & EVALSNOOP_FEATURE_PROFILE && known->sampled)
            evalsnoop_shadow_forget(share, known->sampled);
        if (known)
            table_unlink(&share->known, link);
    }
    evalsnoop_lines_forget(lane, address);
    struct evalsnoop_counters *counters = &lane->counters;
    size_t index = evalsnoop_cache_index(address, EVALSNOOP_IGNORED_CACHE_SIZE);
    if (counters->ignored[index] == address)
        counters->ignored[index] = NULL;
    if (lane->narrowed_tracers && counters->passed_over[index] == address)
        counters->passed_over[index] = NULL;
    if (lane->narrowed_tracers && counters->selected_code == address)
        counters->selected_code = NULL;
    /* The type's records keep their counts until the next flush, so no other type may have this
     * entry of the cache before then. It is given an address that no type has. */
    size_t entry = type_entry(counters, address);
    if (counters->types[entry] == address)
        counters->types[entry] = counters;
}

void evalsnoop_lane_forget_all(struct evalsnoop_lane *lane)
{
    if (!lane->generation)
        return;
    FOR_EACH_SHARE (share, lane, ANY_FEATURE) {
        file_calls(share);
        rest_on(share, NULL);
        evalsnoop_table_empty(&share->known);
        evalsnoop_table_empty(&share->calls);
        evalsnoop_shadows_release(share);
        evalsnoop_callers_release(share);
    }
    evalsnoop_lines_release(lane);
    evalsnoop_sites_release(lane);
    memset(lane->counters.ignored, 0, sizeof lane->counters.ignored);
    memset(lane->counters.passed_over, 0, sizeof lane->counters.passed_over);
    lane->counters.selected_code = NULL;
    memset(lane->counters.types, 0, sizeof lane->counters.types);
}

static void forget(const void *address)
{
    evalsnoop_drop_frame(address);
    evalsnoop_forget(address);
}

void evalsnoop_read_mail(struct evalsnoop_lane *lane)
{
    evalsnoop_lock(&lane->mailbox.lock);
    struct inbox inbox = lane->mailbox.inbox;
    lane->mailbox.inbox = (struct inbox){.freed = NULL};
    evalsnoop_unlock(&lane->mailbox.lock);
    for (size_t i = 0; i < inbox.count; i++)
        forget(inbox.freed[i]);
    if (inbox.freed)
        evalsnoop_free_pages(inbox.freed, inbox.bytes);
    /* Some addresses did not fit in the mailbox, so nothing that is known by address can be
     * trusted. */
    if (inbox.overflowed) {
        evalsnoop_flush(lane);
        evalsnoop_lane_forget_all(lane);
        FOR_EACH_SHARE (share, lane, ANY_FEATURE)
            count_no_memory(share);
    }
}

static bool make_room(struct inbox *inbox)
{
    if (inbox->count * sizeof *inbox->freed < inbox->bytes)
        return true;
    size_t bytes = inbox->bytes ? 2 * inbox->bytes : FIRST_INBOX_BYTES;
    const void **freed = bytes <= MAX_INBOX_BYTES ? evalsnoop_pages(bytes) : NULL;
    if (!freed)
        return false;
    if (inbox->freed) {
        memcpy(freed, inbox->freed, inbox->bytes);
        evalsnoop_free_pages(inbox->freed, inbox->bytes);
    }
    inbox->freed = freed;
    inbox->bytes = bytes;
    return true;
}

static void post(struct mailbox *mailbox, const void *address)
{
    evalsnoop_lock(&mailbox->lock);
    if (make_room(&mailbox->inbox))
        mailbox->inbox.freed[mailbox->inbox.count++] = address;
    else
        mailbox->inbox.overflowed = true;
    STORE(mailbox->inbox.is_due, true);
    wake_owner(mailbox);
    evalsnoop_unlock(&mailbox->lock);
}

/* Forgets the address in a lane for which the caller has called begin_visit(). */
static void forget_in(struct evalsnoop_lane *lane, const void *address)
{
    struct evalsnoop_lane *own = evalsnoop_thread.lane;
    struct evalsnoop_counters *own_counters = evalsnoop_thread.counters;
    evalsnoop_thread.lane = lane;
    evalsnoop_thread.counters = &lane->counters;
    note_activity(lane);
    if (LOAD(lane->mailbox.inbox.is_due))
        evalsnoop_read_mail(lane);
    forget(address);
    evalsnoop_thread.lane = own;
    evalsnoop_thread.counters = own_counters;
}

void evalsnoop_forget_everywhere(const void *address)
{
    FOR_EACH_LANE (lane) {
        if (begin_visit(lane)) {
            forget_in(lane, address);
            end_visit(lane);
        } else {
            post(&lane->mailbox, address);
        }
    }
}

void evalsnoop_mailbox_after_fork(struct evalsnoop_lane *lane)
{
    bool is_orphan = lane->mailbox.owner && lane != evalsnoop_thread.own_lane;
    lane->mailbox = (struct mailbox){.owner = is_orphan ? NULL : lane->mailbox.owner};
    if (is_orphan)
        lane->lock = NULL;
}
