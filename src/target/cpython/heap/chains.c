#include "target/cpython/heap/chains.h"

enum {
    TRIES_PER_PASS = 4,
    PAUSE_US = 1000,
    MAX_PAUSES = 64, /* in one snapshot */
};

#define FRAME_AT(frames, index) (&g_array_index(frames, EsFrameCopy, index))

/* Passes over a stack of calls */

static guint64 moved_address(const EsMovedStack *moved, guint64 address)
{
    return moved && address - moved->start < moved->size ? moved->copy + (address - moved->start)
                                                         : address;
}

static gboolean is_entry_marker(const struct es_layout *layout, const EsFrameCopy *frame)
{
    return layout->owner_entry && frame->bytes[layout->frame_owner] >= layout->owner_entry;
}

/* See struct es_walked_frame. This steps `cframe` outwards along with the frames. */
static guint32 anchor_of(EsHeap *heap, const EsFrameCopy *frame, guint64 *cframe)
{
    const struct es_layout *layout = heap->walk;
    if (layout->owner_entry)
        return is_entry_marker(layout, frame) ? (guint32)frame->address : 0;
    if (layout->frame_is_entry && !frame->bytes[layout->frame_is_entry])
        return 0;
    guint32 anchor = *cframe ? (guint32)*cframe : ES_ANCHOR_UNKNOWN;
    *cframe = es_heap_word(heap, *cframe + layout->cframe_previous);
    return anchor;
}

static void reverse(GArray *frames)
{
    for (guint low = 0, high = frames->len; low + 1 < high; low++, high--) {
        EsFrameCopy kept = *FRAME_AT(frames, low);
        *FRAME_AT(frames, low) = *FRAME_AT(frames, high - 1);
        *FRAME_AT(frames, high - 1) = kept;
    }
}

gboolean es_pass_over_calls(EsHeap *heap, const EsCallStack *stack, EsPass *pass)
{
    GArray *frames = pass->frames;
    guint64 address = stack->frame, cframe = stack->cframe, landmark = 0;
    gboolean at_entry = TRUE, at_root = FALSE;
    for (guint steps = 0; address && !at_root; steps++) {
        EsFrameCopy frame;
        if (steps == ES_MAX_CHAIN || address == landmark ||
            !es_frame_copy(heap, moved_address(stack->moved, address), &frame))
            return FALSE;
        /* The landmark moves on at each power of two, which finds any loop (Brent's algorithm). */
        if (!(steps & (steps + 1)))
            landmark = address;
        if (!is_entry_marker(heap->walk, &frame))
            g_array_append_val(frames, frame);
        guint32 anchor = anchor_of(heap, &frame, &cframe);
        if (frames->len && !FRAME_AT(frames, frames->len - 1)->anchor)
            FRAME_AT(frames, frames->len - 1)->anchor = anchor;
        at_entry = anchor != 0;
        at_root = address == stack->root;
        address = es_frame_word(&frame, heap->walk->frame_previous);
    }
    reverse(frames);
    /* The outermost frame of a thread was called from C, unless the chain is half linked. greenlet
     * may take the frames that say so out of a stack that it has moved aside. */
    return stack->root ? at_root : at_entry || stack->moved;
}

/* Agreement */

typedef struct {
    EsHeap *heap;
    const EsChainReader *reader;
    EsPass agreed, latest;
    gboolean has_begun, is_whole;
} Reading;

/* The very first pass uses what the caller has just read, and so is of the same moment. */
static gboolean make_pass(Reading *reading, EsPass *pass)
{
    for (guint i = 0; i < TRIES_PER_PASS; i++) {
        if (reading->has_begun)
            es_heap_renew(reading->heap);
        reading->has_begun = TRUE;
        g_array_set_size(pass->frames, 0);
        pass->context = 0;
        if (reading->reader->read(reading->heap, reading->reader->source, pass))
            return TRUE;
    }
    g_array_set_size(pass->frames, 0);
    pass->context = 0;
    return FALSE;
}

/* Makes a further pass, and keeps what that shares with the earlier ones. The last of those frames
 * may have moved on within its function; any others must be at the same call. */
static void confirm(Reading *reading)
{
    make_pass(reading, &reading->latest);
    GArray *agreed = reading->agreed.frames, *latest = reading->latest.frames;
    guint shared = 0;
    for (gboolean is_same = TRUE; is_same && shared < MIN(agreed->len, latest->len); shared++) {
        const EsFrameCopy *old = FRAME_AT(agreed, shared), *new = FRAME_AT(latest, shared);
        if (old->address != new->address || old->code != new->code)
            break;
        is_same = old->position == new->position;
    }
    reading->is_whole &= shared == agreed->len && shared == latest->len;
    g_array_set_size(agreed, shared);
    if (reading->agreed.context != reading->latest.context)
        reading->agreed.context = 0;
}

/* Names the agreed frames, and drops those from the first that has no name. Returns whether there
 * was new code among them. */
static gboolean name_frames(Reading *reading, EsFrameNames *names, EsChain *chain)
{
    GArray *agreed = reading->agreed.frames;
    guint first = agreed->len - MIN(agreed->len, ES_MAX_DEPTH);
    g_ptr_array_set_size(chain->frames, 0);
    g_array_set_size(chain->anchors, 0);
    chain->is_cut = first > 0;
    gboolean has_new = FALSE;
    guint32 anchor = 0; /* that of a hidden frame goes to the next one in */
    for (guint i = first; i < agreed->len; i++) {
        const EsFrame *frame;
        EsNaming naming = es_frame_name(names, FRAME_AT(agreed, i), &frame);
        if (naming == ES_NAMING_FAILED) {
            g_array_set_size(agreed, i);
            reading->is_whole = FALSE;
            break;
        }
        has_new |= naming == ES_NAMING_NEW;
        anchor = FRAME_AT(agreed, i)->anchor ? FRAME_AT(agreed, i)->anchor : anchor;
        if (frame) {
            g_ptr_array_add(chain->frames, (gpointer)frame);
            g_array_append_val(chain->anchors, anchor);
            anchor = 0;
        }
    }
    return has_new;
}

static EsChainOutcome attempt(Reading *reading, EsFrameNames *names, gboolean is_last,
                              EsChain *chain)
{
    gboolean is_read = reading->is_whole = make_pass(reading, &reading->agreed);
    for (guint i = 1; is_read && i < reading->reader->passes && (reading->is_whole || is_last); i++)
        confirm(reading);
    /* A thread that lost its CPU while it was linking a frame needs the CPU back to finish. */
    if (!is_read && !is_last && reading->heap->pauses++ < MAX_PAUSES)
        g_usleep(PAUSE_US);
    if (!reading->is_whole && !is_last)
        return ES_CHAIN_CHANGING;
    /* Code can be freed once its frame has ended, and other code can take its address. */
    if (name_frames(reading, names, chain)) {
        confirm(reading);
        name_frames(reading, names, chain);
    }
    return reading->is_whole ? ES_CHAIN_WHOLE : is_read ? ES_CHAIN_CHANGING : ES_CHAIN_UNREADABLE;
}

void es_chain_read(EsHeap *heap, EsFrameNames *names, const EsChainReader *reader, EsChain *chain)
{
    g_autoptr(GArray) agreed = g_array_sized_new(FALSE, FALSE, sizeof(EsFrameCopy), 8);
    g_autoptr(GArray) latest = g_array_sized_new(FALSE, FALSE, sizeof(EsFrameCopy), 8);
    Reading reading = {heap, reader, {agreed}, {latest}};
    *chain = (EsChain){ES_CHAIN_UNREADABLE, g_ptr_array_new(),
                       g_array_new(FALSE, FALSE, sizeof(guint32))};
    for (guint i = 1; i <= reader->attempts && chain->outcome != ES_CHAIN_WHOLE; i++)
        chain->outcome = attempt(&reading, names, i == reader->attempts, chain);
    chain->context = reading.agreed.context;
}

void es_chain_clear(EsChain *chain)
{
    g_clear_pointer(&chain->frames, g_ptr_array_unref);
    g_clear_pointer(&chain->anchors, g_array_unref);
}

GPtrArray *es_chain_marked(const EsChain *chain)
{
    GPtrArray *marked = g_ptr_array_sized_new(chain->frames->len + 3);
    if (chain->is_cut)
        g_ptr_array_add(marked, (gpointer)es_marker_frame("[cut]"));
    g_ptr_array_extend(marked, chain->frames, NULL, NULL);
    const char *ending = chain->outcome == ES_CHAIN_UNREADABLE ? "[unknown]"
                         : chain->outcome == ES_CHAIN_CHANGING ? ES_CHANGING
                         : marked->len                         ? NULL
                                                               : "[no Python frame]";
    if (ending)
        g_ptr_array_add(marked, (gpointer)es_marker_frame(ending));
    return marked;
}
