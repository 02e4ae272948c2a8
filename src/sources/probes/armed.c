#include "sources/probes/armed.h"

#include "base/error.h"
#include "base/units.h"
#include "session/capture.h"
#include "sources/probes/features.h"
#include "sources/probes/unflushed.h"
#include "target/process/clock.h"

/* How long a running thread gets to see that tracing is over. One that takes longer is inside C
 * code or off the CPU, so its counts stand still and can be read. */
#define STOP_PATIENCE_NS (100 * ES_MILLISECOND)
#define READ_PATIENCE_NS (2 * ES_SECOND)
#define LOAD_PATIENCE_NS (5 * ES_SECOND)

typedef struct {
    const EsProcess *process;
    guint32 lease;
    gboolean is_waiting; /* it is still starting, so no slot could be written yet */
    guint64 added_ns;
    gboolean is_new; /* its interpreter began while we were tracing, so all of it should count */
    gboolean must_greet; /* it began after the attach, so BPF hears of it before any bytecode */
    gboolean must_send;  /* we armed it before its first bytecode, so it will send something */
    gboolean is_read;    /* the latest gathering could read it, or had no need to */
    gboolean is_whole;   /* the latest gathering got all its counts */
    gboolean is_busy;    /* a thread was inside a lane, at the latest look */
    gboolean is_mute;    /* it counts, but its probes do not fire */
    EsUnflushed *unflushed;
} Target;

struct EsArmed {
    EsSource *source;
    EsMaps *maps;
    EsPending *pending;
    EsEventOrder *order;
    struct evalsnoop_slot request;
    gboolean per_process;
    GHashTable *all;  /* EsProcess -> Target */
    GPtrArray *older; /* the EsProcesses that had an interpreter before we began */
    guint retry_timer;
};

static guint instances;

static void target_free(gpointer data)
{
    Target *target = data;
    es_unflushed_free(target->unflushed);
    g_free(target);
}

EsArmed *es_armed_new(EsSource *source, EsMaps *maps, EsPending *pending, EsEventOrder *order,
                      const struct evalsnoop_slot *request, gboolean per_process)
{
    EsArmed *armed = g_new(EsArmed, 1);
    *armed = (EsArmed){source,
                       maps,
                       pending,
                       order,
                       *request,
                       per_process,
                       g_hash_table_new_full(NULL, NULL, NULL, target_free),
                       es_follower_interpreters(source->follower)};
    instances++;
    es_maps_offer(maps, request);
    return armed;
}

void es_armed_free(EsArmed *armed)
{
    g_clear_handle_id(&armed->retry_timer, g_source_remove);
    g_hash_table_unref(armed->all);
    g_ptr_array_unref(armed->older);
    g_free(armed);
    instances--;
}

gboolean es_armed_any(void)
{
    return instances > 0;
}

void es_armed_count_as_new(EsArmed *armed, const EsProcess *process)
{
    g_ptr_array_remove_fast(armed->older, (gpointer)process);
}

/* A process that only keeps shadow stacks for the sampler has no counts to lose. */
static void lose_last_counts(const EsArmed *armed, guint count)
{
    if (armed->request.features != EVALSNOOP_FEATURE_PROFILE)
        es_recording_lose(armed->source->losses, ES_LOSS_TAIL_MISSING, count);
}

static EsControl *open_control(const EsArmed *armed, const Target *target, GError **error)
{
    return es_control_open(armed->source->follower, target->process, error);
}

static enum es_standing standing_of(const EsArmed *armed, const EsProcess *process)
{
    return es_maps_heard(armed->maps, process->id).standing;
}

static gboolean fail_as_mute(GError **error)
{
    return es_fail(error, "run it without an emulator, and with its code mapped from its file",
                   "its probes do not fire");
}

static void give_up_as_mute(const EsArmed *armed, Target *target)
{
    g_autoptr(GError) error = NULL;
    fail_as_mute(&error);
    es_source_disown(armed->source, target->process, error);
    target->must_send = FALSE;
    target->is_mute = TRUE;
}

/* Leaves `is_waiting` set if the process cannot be armed yet. */
static gboolean arm(EsArmed *armed, Target *target, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(EsControl) control = open_control(armed, target, &failure);
    if (control ? control->copy.state <= EVALSNOOP_STATE_LOADED : !failure)
        return TRUE;
    target->is_waiting = FALSE;
    if (!control) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    /* An agent may have given up since its verdict was first read. */
    const EsInterpreter *interpreter = &target->process->interpreter;
    if (es_interpreter_is_stock(interpreter) &&
        !es_verdict_check(interpreter->image, control->copy.verdict, error))
        return FALSE;
    if (es_control_find_slot(control, armed->request.token) >= 0) {
        /* It has inherited the slot, or filled it itself. */
        es_recording_lose(armed->source->losses, ES_LOSS_LATE_ATTACH,
                          target->is_new && target->process->is_injected);
        return TRUE;
    }
    if (es_control_semaphore(control, target->lease) == 0)
        return fail_as_mute(error);
    struct evalsnoop_slot slot = armed->request;
    slot.lease = target->lease;
    slot.since_ns = es_kernel_now_ns() + target->process->clock_offset_ns;
    slot.checksum = evalsnoop_slot_checksum(&slot);
    if (!es_control_claim(control, target->process, &slot, error))
        return FALSE;
    target->must_send = control->copy.state == EVALSNOOP_STATE_WAITING;
    gboolean is_new = target->is_new || standing_of(armed, target->process) == ES_STANDING_GREETED;
    if (is_new && control->copy.state == EVALSNOOP_STATE_RUNNING)
        es_recording_lose(armed->source->losses, ES_LOSS_LATE_ATTACH, 1);
    return TRUE;
}

/* Tries to arm those that were still starting. Returns whether any is worth trying again soon. */
static gboolean arm_waiting(EsArmed *armed)
{
    gboolean again = FALSE;
    g_autoptr(GList) all = g_hash_table_get_values(armed->all);
    for (GList *at = all; at; at = at->next) {
        Target *target = at->data;
        g_autoptr(GError) error = NULL;
        if (target->is_waiting && !arm(armed, target, &error))
            es_source_disown(armed->source, target->process, error);
        again |= target->is_waiting && es_now_ns() - target->added_ns < LOAD_PATIENCE_NS;
    }
    return again;
}

static gboolean on_retry_timer(gpointer context)
{
    EsArmed *armed = context;
    if (!arm_waiting(armed))
        armed->retry_timer = 0;
    return armed->retry_timer != 0;
}

guint es_armed_count(const EsArmed *armed)
{
    return g_hash_table_size(armed->all);
}

gboolean es_armed_has(const EsArmed *armed, const EsProcess *process)
{
    return g_hash_table_contains(armed->all, process);
}

gboolean es_armed_add(EsArmed *armed, const EsProcess *process, GError **error)
{
    const EsAttachment *attachment = es_attach_to_process(es_maps_attachments(armed->maps), process,
                                                          &process->interpreter.provider, error);
    gboolean is_inherited = process->origin == ES_ORIGIN_FORK && !process->is_injected;
    if (!is_inherited)
        es_maps_note_process(armed->maps, process->id);
    if (!attachment)
        return FALSE;

    Target *target = g_new(Target, 1);
    *target = (Target){
        .process = process,
        .lease = attachment->lease,
        .is_waiting = TRUE,
        .added_ns = es_now_ns(),
        .is_new = process->origin != ES_ORIGIN_FOUND && !is_inherited &&
                  !g_ptr_array_find(armed->older, process, NULL),
        .must_greet = process->id >= attachment->first_id,
        .unflushed = es_unflushed_new(armed->maps, armed->pending, process->id,
                                      armed->per_process ? process->id : 0),
    };
    if (!arm(armed, target, error)) {
        target_free(target);
        return FALSE;
    }
    g_hash_table_insert(armed->all, (gpointer)process, target);
    es_process_want(process);
    if (target->is_waiting && !armed->retry_timer)
        armed->retry_timer = g_timeout_add(1, on_retry_timer, armed);
    return TRUE;
}

/* The end of a process can be reported a moment before BPF has done its final read of it. */
static struct es_heard await_final_read(const EsArmed *armed, const EsProcess *process)
{
    struct es_heard heard;
    for (guint64 deadline = es_now_ns() + READ_PATIENCE_NS;
         (heard = es_maps_heard(armed->maps, process->id)).standing == ES_STANDING_ACTIVE &&
         es_now_ns() < deadline;)
        g_usleep(100);
    return heard;
}

gboolean es_armed_remove(EsArmed *armed, const EsProcess *process)
{
    if (process->membership != ES_MEMBER) { /* it may have said hello, but was never armed */
        es_maps_forget_process(armed->maps, process->id);
        return FALSE;
    }
    struct es_heard heard = await_final_read(armed, process);
    Target *target = g_hash_table_lookup(armed->all, process);
    if (target && target->must_send && heard.standing == ES_STANDING_SILENT)
        give_up_as_mute(armed, target);
    gboolean has_counted = heard.standing >= ES_STANDING_ACTIVE;
    lose_last_counts(armed, has_counted && heard.standing != ES_STANDING_DONE);
    gboolean was_armed = has_counted || (target && !target->is_waiting);
    gboolean may_have_run =
        heard.standing == ES_STANDING_GREETED ||
        (target && target->is_new && !target->must_greet && process->ending != ES_ENDING_OTHER);
    es_recording_lose(armed->source->losses, ES_LOSS_LATE_ATTACH, !was_armed && may_have_run);
    const EsAttachment *attachment =
        es_attachment_numbered(es_maps_attachments(armed->maps), heard.attachment);
    if (attachment && process->interpreter.provider.verdict == EVALSNOOP_VERDICT_NONE)
        es_process_identify(process, attachment->images->pdata[0]);
    /* The next drain brings what it has flushed since, so the provisional copy of that must go. */
    if (target)
        es_unflushed_apply(target->unflushed);
    if (target || has_counted) {
        es_maps_take_forwarded(armed->maps);
        es_event_order_end(armed->order, process->id);
    }
    es_maps_forget_process(armed->maps, process->id);
    g_hash_table_remove(armed->all, process);
    g_ptr_array_remove_fast(armed->older, (gpointer)process);
    return has_counted || process->origin != ES_ORIGIN_FORK;
}

/* Until BPF has heard from a process, its lanes may hold its parent's counts: it may be fresh from
 * fork(), or share its parent's memory after vfork(). So they are not read. Such a process is
 * mostly idle. But if it has sent a message that BPF missed, its counts would be missing without a
 * warning, so it is reported as untraced. A fork may still show what its parent has sent. */
static void read_unflushed(EsArmed *armed, Target *target)
{
    enum es_standing standing = standing_of(armed, target->process);
    gboolean is_silent = standing < ES_STANDING_ACTIVE;
    gboolean is_skipped =
        is_silent && (target->is_mute || target->process->origin == ES_ORIGIN_FORK);
    g_autoptr(EsControl) control = is_skipped ? NULL : open_control(armed, target, NULL);
    target->is_busy = control && es_unflushed_is_busy(control, 0);
    target->is_read = is_silent || control || standing == ES_STANDING_DONE;
    if (control && armed->request.features & EVALSNOOP_FEATURE_SLOWEST)
        es_control_begin_round(control);
    if (control && !is_silent)
        es_unflushed_read(target->unflushed, control, &armed->request);
    else if (control && es_unflushed_is_announced(control, armed->request.token) &&
             standing_of(armed, target->process) < ES_STANDING_ACTIVE)
        give_up_as_mute(armed, target);
}

/* Returns how many processes may have counts that the pending tallies still lack. A `retry` reads
 * only those. */
static guint gather(EsArmed *armed, gboolean retry)
{
    g_autoptr(GList) all = g_hash_table_get_values(armed->all);
    for (GList *at = all; at; at = at->next)
        if (!retry || !((const Target *)at->data)->is_whole)
            read_unflushed(armed, at->data);
    es_maps_drain(armed->maps, armed->pending, armed->source->losses);
    guint incomplete = 0;
    for (GList *at = all; at; at = at->next) {
        Target *target = at->data;
        es_unflushed_deliver(target->unflushed, armed->order);
        target->is_whole = es_unflushed_apply(target->unflushed) && target->is_read;
        incomplete += !target->is_whole;
    }
    return incomplete;
}

void es_armed_gather(EsArmed *armed)
{
    arm_waiting(armed);
    /* If a flush came in between, gather again, so that its counts are not put off to the next
     * report. */
    if (gather(armed, FALSE))
        gather(armed, TRUE);
}

void es_armed_inspect(EsArmed *armed, EsInspector inspect, EsSubscription *sub)
{
    g_autoptr(GList) all = g_hash_table_get_values(armed->all);
    for (GList *at = all; at; at = at->next) {
        const Target *target = at->data;
        g_autoptr(EsControl) control =
            target->is_busy && !target->is_mute ? open_control(armed, target, NULL) : NULL;
        int number = control ? es_control_find_slot(control, armed->request.token) : -1;
        if (number >= 0)
            inspect(sub, target->process, control, &control->copy.slots[number]);
    }
}

static void disarm_all(EsArmed *armed)
{
    guint64 token = armed->request.token;
    g_autoptr(GList) all = g_hash_table_get_values(armed->all);
    for (GList *at = all; at; at = at->next) {
        g_autoptr(EsControl) control = open_control(armed, at->data, NULL);
        if (control)
            es_control_release(control, token);
    }
    guint64 deadline = es_now_ns() + STOP_PATIENCE_NS;
    for (GList *at = all; at; at = at->next) {
        g_autoptr(EsControl) control = open_control(armed, at->data, NULL);
        while (control && es_unflushed_is_busy(control, token) && es_now_ns() < deadline)
            g_usleep(200);
    }
}

/* The main loop does not turn during the last gathering, so the follower cannot report these. */
static void remove_ended(EsArmed *armed)
{
    g_autoptr(GList) processes = g_hash_table_get_keys(armed->all);
    for (GList *at = processes; at; at = at->next)
        if (!es_follower_is_current(armed->source->follower, at->data))
            es_armed_remove(armed, at->data);
}

void es_armed_finish(EsArmed *armed)
{
    g_clear_handle_id(&armed->retry_timer, g_source_remove);
    es_maps_offer(armed->maps, NULL);
    disarm_all(armed);
    guint64 deadline = es_now_ns() + READ_PATIENCE_NS;
    guint incomplete;
    for (gboolean retry = FALSE; (incomplete = gather(armed, retry)) && es_now_ns() < deadline;
         retry = TRUE) {
        g_usleep(1000);
        remove_ended(armed);
    }
    lose_last_counts(armed, incomplete);
    /* No events may be taken after es_event_order_end(), so this is the last chance. */
    es_maps_take_forwarded(armed->maps);
    g_autoptr(GList) processes = g_hash_table_get_keys(armed->all);
    for (GList *at = processes; at; at = at->next)
        es_event_order_end(armed->order, ((const EsProcess *)at->data)->id);
    g_hash_table_remove_all(armed->all);
}
