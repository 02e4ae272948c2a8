/* The half of capture.h that collects from the sources, and makes recordings of what they found. */
#include "base/units.h"
#include "recording/merge.h"
#include "session/capture.h"
#include "session/capture_state.h"

static gboolean rests(const EsSource *source)
{
    return source->type->rests && source->type->rests(source);
}

gboolean es_capture_rests(const EsCapture *capture)
{
    for (guint i = 0; i < capture->sources->len; i++)
        if (rests(capture->sources->pdata[i]))
            return TRUE;
    return FALSE;
}

void es_capture_collect(EsCapture *capture)
{
    for (guint i = 0; i < capture->sources->len && !capture->has_finished; i++) {
        EsSource *source = capture->sources->pdata[i];
        if (!rests(source))
            source->type->collect(source, FALSE);
    }
}

void es_capture_lose(EsCapture *capture, EsLoss reason, guint64 count)
{
    es_recording_lose(capture->losses, reason, count);
}

/* Puts an empty recording, which starts at `unix_ns`, in the place of the one that it returns. */
static EsRecording *swap_out(EsRecording **current, guint64 unix_ns)
{
    EsRecording *full = *current;
    *current = es_recording_new_like(full);
    (*current)->start_unix_ns = unix_ns;
    (*current)->duration_ns = 0;
    return full;
}

static void add_shared_losses(const EsCapture *capture, Part *part, EsRecording *recording)
{
    es_recording_lose(recording, ES_LOSS_UNTRACED, part->refused);
    part->refused = 0;
    es_recording_add_loss(recording, capture->losses);
    for (guint i = 0; i < part->subscriptions->len; i++) {
        const EsSubscription *subscription = part->subscriptions->pdata[i];
        if (!subscription->need->is_rare || subscription->is_used)
            es_recording_add_loss(recording, subscription->source->losses);
    }
}

static void move_losses(EsRecording *into, EsRecording *from)
{
    es_recording_add_loss(into, from);
    g_tree_remove_all(from->lost);
}

typedef enum {
    LAST = 1 << 0,
    SHARES_LOSS = 1 << 1,
    UNLISTED = 1 << 2,
    UNCOLLECTED = 1 << 3,
} How;

static EsRecording *take(EsCapture *capture, How how)
{
    gboolean last = (how & LAST) != 0;
    g_autoptr(GList) lacking = last ? g_hash_table_get_keys(capture->lacks) : NULL;
    for (const GList *at = lacking; at; at = at->next)
        es_capture_stop_awaiting(capture, at->data, NULL);
    guint64 now = es_now_ns(), unix_now = (guint64)g_get_real_time() * 1000;
    for (guint i = 0; i < capture->sources->len && !(how & UNCOLLECTED); i++) {
        EsSource *source = capture->sources->pdata[i];
        source->type->collect(source, last);
    }
    capture->has_finished = last;
    EsRecording *whole = swap_out(&capture->whole, unix_now);
    FOR_EACH_PART (part, capture) {
        EsRecording *recording = swap_out(&part->base.recording, unix_now);
        g_autoptr(GList) traced = how & UNLISTED ? NULL : g_hash_table_get_keys(part->traced);
        for (const GList *at = traced; at; at = at->next)
            es_capture_list_process(part, at->data, recording);
        /* A source may have seen events after `now`. */
        recording->duration_ns = MAX(now - capture->since_ns, last ? recording->duration_ns : 0);
        if (how & SHARES_LOSS) {
            es_recording_add_header(whole, recording, G_MAXUINT);
            add_shared_losses(capture, part, recording);
        }
        g_ptr_array_add(whole->parts, recording);
    }
    move_losses(whole, capture->losses);
    for (guint i = 0; i < capture->sources->len; i++)
        move_losses(whole, ((EsSource *)capture->sources->pdata[i])->losses);
    capture->since_ns = now;
    return whole;
}

EsRecording *es_capture_take(EsCapture *capture, gboolean last)
{
    return take(capture, (last ? LAST : 0) | SHARES_LOSS);
}

EsRecording *es_capture_take_apart(EsCapture *capture, gboolean last)
{
    return take(capture, last ? LAST : 0);
}

EsRecording *es_capture_take_rows(EsCapture *capture, gboolean collects)
{
    return take(capture, SHARES_LOSS | UNLISTED | (collects ? 0 : UNCOLLECTED));
}

guint es_capture_traced(const EsCapture *capture)
{
    guint most = 0;
    FOR_EACH_PART (part, capture)
        most = MAX(most, part->traced_ever);
    return most;
}

const GError *es_capture_refusal(const EsCapture *capture)
{
    return capture->refusal;
}

EsPartState es_capture_part(const EsCapture *capture, guint plan)
{
    const Part *part = &capture->parts[plan];
    EsPartState state = {part->traced_ever, part->refusal};
    g_autoptr(GList) lacking = g_hash_table_get_keys(capture->lacks);
    for (const GList *at = lacking; at; at = at->next) {
        const Lack *lack = g_hash_table_lookup(capture->lacks, at->data);
        if (lack->is_refused || !(lack->parts & bit_of(capture, part)))
            continue;
        state.awaits_agent = TRUE;
        state.making_do += g_hash_table_contains(part->traced, at->data);
    }
    return state;
}
