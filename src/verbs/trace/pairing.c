/* A raw event carries the id of its call, so pairing is a look-up, and threads, generators and
 * greenlets need no special care. The rest of this file makes up for missing events, so that every
 * call still has one CALL and one RETURN, and slices nest. A slice is a stretch for which a call is
 * on its thread's stack. A lane is one ordered stream of raw events, shared by the threads that run
 * under one lock, and a gap is where some of a lane's events were lost.
 *
 * A gap may hide any number of entries and exits. So all slices of the lane end where the gap
 * begins, and their calls are set aside as if suspended. A call that has a later event without a
 * resume, whether it was set aside or never seen, must have been running when the gap ended, and
 * gets a slice from there. No slice crosses a gap, so all of them nest. The start of tracing is
 * treated as the end of a gap. Calls that have no further event are closed at the end, or sooner if
 * their room is needed.
 *
 * A viewer cannot tell which of two slices with the same start is the outer one, and it may round
 * their lengths. So slices that are made to begin or end together are set a little apart. Calls
 * that were running already are found from the innermost outwards, as they return, so each is made
 * to begin a little before the one found last. */
#include "verbs/trace/pairing.h"

#include "sources/probes/labels.h"

#define C_CALL_KEY (G_GUINT64_CONSTANT(1) << 63)

enum {
    MAX_LANES = 4096,
    IDLE_THREADS = 1024, /* so many are kept, so as not to announce them to the timeline again */
    /* A slice that was running already begins this much before the first event, so that readers
     * that sort by time see it first. */
    HEAD_START_NS = 1000,
    /* Between the made-up edges of nested slices. Some readers round to a quarter of it. */
    STAGGER_NS = 1000,
};

typedef struct {
    guint64 next_number;
    guint64 since;     /* nothing is missing from this time on */
    guint64 gap_began; /* no made-up slice begins before this */
    guint64 last_time;
    guint64 cpu_ns, resident_bytes; /* from a raw USAGE event; they belong to the next one */
    EsLabelPieces pieces;
    char *label;      /* likewise; or NULL */
    EsTaskTrack task; /* the one that was named last */
} Lane;

typedef struct {
    EsThread shown;
    const Lane *lane;
    GQueue running; /* of Call, innermost last */
    guint calls;    /* running or not */
    guint c_calls;  /* running; the depth in a raw event leaves them out */
    /* The latest result of unseen_start(), and the lane's `since` at that time. */
    guint64 unseen_start, since;
} Thread;

typedef struct {
    guint64 key;
    GList link; /* in its thread's `running` or in `suspended` */
    Thread *thread;
    EsTaskTrack task; /* of its latest slice */
    EsSubject *function;
    guint64 id, began;
    guint64 slice_began; /* 0 unless it is running */
    guint64 cut_at;      /* when a gap hid it, or 0 */
    guint64 cpu_ns;
    guint depth;
    EsCallee callee;
    EsUnseen entry;
    gboolean slice_unseen, has_usage;
} Call;

struct EsPairing {
    EsPairingHost *host;
    guint64 process;
    GHashTable *lanes;   /* number -> Lane */
    GHashTable *threads; /* id -> Thread */
    GHashTable *calls;   /* of Call, by key */
    GQueue suspended;    /* of Call, the longest suspended first */
    guint sweep_at;      /* with this many threads, those that have no calls are dropped */
    guint64 last_time;
};

static void set_task(EsTaskTrack *task, guint32 id, char *name)
{
    char *old = task->name;
    *task = (EsTaskTrack){id, name ? g_ref_string_acquire(name) : NULL};
    if (old)
        g_ref_string_release(old);
}

/* The task that a raw event is in. Its name is missing only after a gap. */
static EsTaskTrack task_of(const struct evalsnoop_event *raw, const Lane *lane)
{
    return (EsTaskTrack){raw->task, raw->task == lane->task.id ? lane->task.name : NULL};
}

static void move_to_task(Call *call, const Lane *lane, const struct evalsnoop_event *raw)
{
    if (raw->task != call->task.id || !call->task.name)
        set_task(&call->task, raw->task, task_of(raw, lane).name);
}

static void free_lane(gpointer data)
{
    Lane *lane = data;
    set_task(&lane->task, 0, NULL);
    g_free(lane->label);
    g_free(lane);
}

static void free_call(gpointer call)
{
    set_task(&((Call *)call)->task, 0, NULL);
    g_free(call);
}

EsPairing *es_pairing_new(EsPairingHost *host, guint64 process)
{
    EsPairing *pairing = g_new(EsPairing, 1);
    *pairing = (EsPairing){host,
                           process,
                           g_hash_table_new_full(NULL, NULL, NULL, free_lane),
                           g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
                           g_hash_table_new_full(g_int64_hash, g_int64_equal, free_call, NULL),
                           .sweep_at = IDLE_THREADS};
    return pairing;
}

void es_pairing_free(EsPairing *pairing)
{
    pairing->host->open -= g_hash_table_size(pairing->calls);
    g_hash_table_unref(pairing->calls);
    g_hash_table_unref(pairing->threads);
    g_hash_table_unref(pairing->lanes);
    g_free(pairing);
}

static void emit(const EsPairing *pairing, const EsEvent *event)
{
    pairing->host->emit(pairing->host->context, pairing->process, event);
}

static EsEvent event_of(const EsPairing *pairing, const Call *call, EsEventKind kind, guint64 time,
                        EsUnseen unseen)
{
    return (EsEvent){
        .kind = kind,
        .unseen = unseen,
        .time = time,
        .thread = &call->thread->shown,
        .task = call->task,
        .subject = call->function,
        .depth = call->depth,
        .call = call->id,
        .callee = call->callee,
        .entry = call->entry,
        .began = call->began,
        .slice_began = call->slice_began,
        .slice_unseen = call->slice_unseen,
        .only_slow = pairing->host->only_slow,
    };
}

static void emit_for_call(const EsPairing *pairing, const Call *call, EsEventKind kind,
                          guint64 time, EsUnseen unseen)
{
    EsEvent event = event_of(pairing, call, kind, time, unseen);
    emit(pairing, &event);
}

static void begin_slice(EsPairing *pairing, Call *call, Thread *thread, guint depth, guint64 time,
                        gboolean unseen)
{
    g_queue_unlink(&pairing->suspended, &call->link);
    g_queue_push_tail_link(&thread->running, &call->link);
    call->thread->calls--;
    thread->calls++;
    call->thread = thread;
    call->depth = depth;
    call->slice_began = MAX(time, 1);
    call->slice_unseen = unseen;
    call->cut_at = 0;
    thread->c_calls += call->callee == ES_CALLEE_C;
}

/* Makes up the start of a slice that was running already when its lane's events began or resumed.
 * That is not before its call `began`, unless a slice within it was made to begin as early. */
static guint64 unseen_start(Thread *thread, guint64 began)
{
    const Lane *lane = thread->lane;
    guint64 inner = thread->since == lane->since ? thread->unseen_start : lane->since + STAGGER_NS;
    thread->since = lane->since;
    guint64 start = inner - MIN(STAGGER_NS, es_elapsed(lane->gap_began, inner));
    return thread->unseen_start = began > start && began < inner ? began : start;
}

static void end_slice(EsPairing *pairing, Call *call)
{
    g_queue_unlink(&call->thread->running, &call->link);
    g_queue_push_tail_link(&pairing->suspended, &call->link);
    call->slice_began = 0;
    call->thread->c_calls -= call->callee == ES_CALLEE_C;
}

/* Ends a slice whose real end was lost, and sets its call aside as if suspended. */
static void cut(EsPairing *pairing, Call *call, guint64 time)
{
    emit_for_call(pairing, call, ES_EVENT_YIELD, time, ES_UNSEEN_LOST);
    end_slice(pairing, call);
    call->cut_at = time;
}

static void forget(EsPairing *pairing, Call *call)
{
    if (call->slice_began)
        end_slice(pairing, call);
    g_queue_unlink(&pairing->suspended, &call->link);
    call->thread->calls--;
    pairing->host->open--;
    g_hash_table_remove(pairing->calls, call);
}

/* Closes a call whose RETURN was not seen. */
static void abandon(EsPairing *pairing, Call *call, guint64 time, EsUnseen why)
{
    emit_for_call(pairing, call, ES_EVENT_RETURN, call->cut_at ? call->cut_at : time,
                  call->cut_at ? ES_UNSEEN_LOST : why);
    forget(pairing, call);
}

/* Makes room for one more open call, if need be by abandoning another. Returns FALSE if other
 * threads or processes hold all the room. */
static gboolean make_room(EsPairing *pairing, Thread *thread, guint64 time)
{
    if (pairing->host->open < pairing->host->max_open)
        return TRUE;
    Call *call = pairing->suspended.head ? g_queue_peek_head(&pairing->suspended)
                                         : g_queue_peek_tail(&thread->running);
    pairing->host->given_up += !call || !call->cut_at;
    if (call)
        abandon(pairing, call, time, ES_UNSEEN_LOST);
    return call != NULL;
}

static gboolean is_of_c(const struct evalsnoop_event *raw)
{
    return raw->kind == EVALSNOOP_EVENT_C_CALL || raw->kind == EVALSNOOP_EVENT_C_RETURN;
}

static EsCallee callee_of(const struct evalsnoop_event *raw)
{
    if (is_of_c(raw))
        return ES_CALLEE_C;
    if (raw->flags & EVALSNOOP_EVENT_COROUTINE)
        return ES_CALLEE_COROUTINE;
    return raw->flags & EVALSNOOP_EVENT_GENERATOR ? ES_CALLEE_GENERATOR : ES_CALLEE_FUNCTION;
}

static gboolean is_entry(const struct evalsnoop_event *raw)
{
    return raw->kind == EVALSNOOP_EVENT_CALL || raw->kind == EVALSNOOP_EVENT_C_CALL;
}

/* Whether the call was on the stack just before `raw`. A RETURN does not imply that for a
 * generator, which can be closed while it is suspended. */
static gboolean implies_running(const struct evalsnoop_event *raw, const Call *call)
{
    if (raw->kind == EVALSNOOP_EVENT_RETURN)
        return call->callee == ES_CALLEE_FUNCTION;
    return raw->kind != EVALSNOOP_EVENT_RESUME;
}

static guint depth_of(const struct evalsnoop_event *raw, const Thread *thread)
{
    return raw->depth + thread->c_calls + is_of_c(raw);
}

/* Emits the CALL for the first raw event of a call, which need not be its entry. */
static Call *open_call(EsPairing *pairing, Thread *thread, guint64 key,
                       const struct evalsnoop_event *raw)
{
    EsPairingHost *host = pairing->host;
    const Lane *lane = thread->lane;
    if (!make_room(pairing, thread, raw->time))
        return NULL;
    Call *call = g_new(Call, 1);
    *call = (Call){
        .key = key,
        .link.data = call,
        .thread = thread,
        .function = host->subject(host->context, raw->id, !is_of_c(raw)),
        .id = ++host->last_call,
        .began = is_entry(raw) ? raw->time : MIN(raw->began, raw->time),
        .depth = depth_of(raw, thread),
        .callee = callee_of(raw),
        .cpu_ns = lane->cpu_ns,
        .has_usage = is_entry(raw) && lane->resident_bytes,
    };
    move_to_task(call, lane, raw);
    if (!is_entry(raw) && (raw->flags & EVALSNOOP_EVENT_INHERITED))
        call->entry = ES_UNSEEN_BEFORE;
    else if (!is_entry(raw) && !host->only_slow)
        call->entry = ES_UNSEEN_LOST;
    /* A C call's start is unknown if its entry was missed, since `began` in its raw events is that
     * of the Python call around it. */
    gboolean is_untimed =
        !host->only_slow && (call->entry == ES_UNSEEN_BEFORE || (call->entry && is_of_c(raw)));
    gboolean was_running =
        implies_running(raw, call) && !host->only_slow &&
        (is_untimed || (call->entry && call->began < lane->since + HEAD_START_NS));
    guint64 start = was_running ? unseen_start(thread, is_untimed ? 0 : call->began) : call->began;
    if (is_untimed)
        call->began = MIN(is_of_c(raw) ? start : call->began, MIN(start, lane->since));

    g_hash_table_add(pairing->calls, call);
    g_queue_push_tail_link(&pairing->suspended, &call->link);
    thread->calls++;
    host->open++;
    if (implies_running(raw, call))
        begin_slice(pairing, call, thread, call->depth, start, !is_entry(raw));
    emit_for_call(pairing, call, ES_EVENT_CALL, call->began, call->entry);
    return call;
}

/* Brings a known call into the state that `raw` expects. Returns NULL if `raw` begins a new call
 * with the same key, which means that the end of the old one was lost. */
static Call *catch_up(EsPairing *pairing, Thread *thread, Call *call,
                      const struct evalsnoop_event *raw)
{
    if (is_entry(raw)) {
        abandon(pairing, call, raw->time, ES_UNSEEN_LOST);
        return NULL;
    }
    if (call->slice_began && raw->kind == EVALSNOOP_EVENT_RESUME) {
        cut(pairing, call, raw->time);
    } else if (!call->slice_began && implies_running(raw, call)) {
        gboolean hidden = thread->lane->since > call->began;
        move_to_task(call, thread->lane, raw);
        begin_slice(pairing, call, thread, depth_of(raw, thread),
                    hidden ? unseen_start(thread, call->began) : raw->time, TRUE);
        emit_for_call(pairing, call, ES_EVENT_RESUME, call->slice_began, ES_UNSEEN_LOST);
    }
    return call;
}

static void take_return(EsPairing *pairing, Call *call, const Lane *lane,
                        const struct evalsnoop_event *raw)
{
    EsEvent event = event_of(pairing, call, ES_EVENT_RETURN, raw->time, ES_SEEN);
    event.label = lane->label;
    event.raised = (raw->flags & EVALSNOOP_EVENT_RAISED) != 0;
    if (call->has_usage) {
        event.user_cpu_ns = es_elapsed(call->cpu_ns, lane->cpu_ns);
        event.resident_bytes = lane->resident_bytes;
    }
    emit(pairing, &event);
    forget(pairing, call);
}

static void take_yield(EsPairing *pairing, Call *call, const Lane *lane,
                       const struct evalsnoop_event *raw)
{
    EsEvent event = event_of(pairing, call, ES_EVENT_YIELD, raw->time, ES_SEEN);
    event.label = lane->label;
    emit(pairing, &event);
    end_slice(pairing, call);
}

static void take_text(Lane *lane, const struct evalsnoop_event *raw)
{
    char *text = es_label_take(&lane->pieces, raw);
    if (raw->kind == EVALSNOOP_EVENT_LABEL) {
        g_free(lane->label);
        lane->label = text;
    } else if (text) {
        g_autoptr(GRefString) name = g_ref_string_new(text);
        set_task(&lane->task, raw->task, name);
        g_free(text);
    }
}

static void take_instant(const EsPairing *pairing, const Thread *thread, const Call *call,
                         const struct evalsnoop_event *raw)
{
    const EsPairingHost *host = pairing->host;
    gboolean is_line = raw->kind == EVALSNOOP_EVENT_LINE;
    emit(pairing, &(EsEvent){
                      .kind = is_line ? ES_EVENT_LINE : ES_EVENT_EXCEPTION,
                      .time = raw->time,
                      .thread = &thread->shown,
                      .task = task_of(raw, thread->lane),
                      .subject = host->subject(host->context, raw->id, is_line),
                      .depth = depth_of(raw, thread) + 1,
                      .line = raw->line,
                      .call = call ? call->id : 0,
                  });
}

static void take_event(EsPairing *pairing, Thread *thread, const struct evalsnoop_event *raw)
{
    guint64 key = raw->call | (is_of_c(raw) ? C_CALL_KEY : 0);
    Call *call = g_hash_table_lookup(pairing->calls, &key);
    if (raw->kind == EVALSNOOP_EVENT_EXCEPTION) { /* it does not name the function */
        take_instant(pairing, thread, call, raw);
        return;
    }
    if (call)
        call = catch_up(pairing, thread, call, raw);
    if (!call && !(call = open_call(pairing, thread, key, raw)))
        return;
    switch (raw->kind) {
    case EVALSNOOP_EVENT_YIELD:
        take_yield(pairing, call, thread->lane, raw);
        break;
    case EVALSNOOP_EVENT_RESUME:
        move_to_task(call, thread->lane, raw);
        begin_slice(pairing, call, thread, depth_of(raw, thread), raw->time, FALSE);
        emit_for_call(pairing, call, ES_EVENT_RESUME, raw->time, ES_SEEN);
        break;
    case EVALSNOOP_EVENT_RETURN:
    case EVALSNOOP_EVENT_C_RETURN:
        take_return(pairing, call, thread->lane, raw);
        break;
    case EVALSNOOP_EVENT_LINE:
        take_instant(pairing, thread, call, raw);
        break;
    default:
        break;
    }
}

static gboolean is_idle(gpointer id, gpointer thread, gpointer unused)
{
    return !((Thread *)thread)->calls;
}

static Thread *find_thread(EsPairing *pairing, guint64 id, const Lane *lane)
{
    Thread *thread = g_hash_table_lookup(pairing->threads, &id);
    if (!thread) {
        if (g_hash_table_size(pairing->threads) >= pairing->sweep_at) {
            g_hash_table_foreach_remove(pairing->threads, is_idle, NULL);
            pairing->sweep_at = 2 * g_hash_table_size(pairing->threads) + IDLE_THREADS;
        }
        thread = g_new0(Thread, 1);
        thread->shown.pid = es_pid_of(pairing->process);
        g_hash_table_insert(pairing->threads, g_memdup2(&id, sizeof id), thread);
    }
    thread->lane = lane;
    pairing->host->name_thread(pairing->host->context, id, &thread->shown);
    return thread;
}

static Lane *find_lane(EsPairing *pairing, guint number)
{
    gpointer key = GUINT_TO_POINTER(number % MAX_LANES);
    Lane *lane = g_hash_table_lookup(pairing->lanes, key);
    if (!lane)
        g_hash_table_insert(pairing->lanes, key, lane = g_new0(Lane, 1));
    return lane;
}

static void take_gap(EsPairing *pairing, Lane *lane, const struct evalsnoop_event *next)
{
    GHashTableIter threads;
    gpointer value;
    guint64 last = lane->last_time, resumed = next->time + pairing->host->clock_offset;
    guint64 middle = last + es_elapsed(last, resumed) / 2;
    g_hash_table_iter_init(&threads, pairing->threads);
    while (g_hash_table_iter_next(&threads, NULL, &value)) {
        Thread *thread = value;
        for (guint64 time = last; thread->lane == lane && thread->running.tail;
             time = MIN(time + STAGGER_NS, middle)) {
            cut(pairing, g_queue_peek_tail(&thread->running), time);
            lane->last_time = MAX(lane->last_time, time);
        }
    }
    lane->gap_began = lane->last_time;
    lane->pieces.size = 0;
    g_clear_pointer(&lane->label, g_free);
    lane->resident_bytes = 0;
    emit(pairing, &(EsEvent){
                      .kind = ES_EVENT_GAP,
                      .time = resumed,
                      .thread = &find_thread(pairing, next->thread, lane)->shown,
                      .lost = es_elapsed(lane->next_number, next->number),
                  });
}

void es_pairing_take(EsPairing *pairing, const EsRawEvents *events)
{
    if (!events->count)
        return;
    guint64 offset = pairing->host->clock_offset;
    Lane *lane = find_lane(pairing, events->lane);
    if (events->follows_gap)
        take_gap(pairing, lane, events->events);
    if (events->follows_gap || !lane->since)
        lane->since = MAX(events->events->time + offset - HEAD_START_NS, lane->last_time);
    Thread *thread = NULL;
    for (gsize i = 0; i < events->count; i++) {
        struct evalsnoop_event raw = events->events[i];
        if (!thread || raw.thread != events->events[i - 1].thread)
            thread = find_thread(pairing, raw.thread, lane);
        if (raw.kind == EVALSNOOP_EVENT_USAGE) {
            lane->cpu_ns = raw.id;
            lane->resident_bytes = raw.began;
        } else if (raw.kind == EVALSNOOP_EVENT_LABEL || raw.kind == EVALSNOOP_EVENT_TASK_NAME) {
            take_text(lane, &raw);
        } else if (raw.kind == EVALSNOOP_EVENT_SLOW_CALL) {
            g_clear_pointer(&lane->label, g_free); /* it is that call's */
        } else if (raw.kind >= EVALSNOOP_EVENT_CALL && raw.kind < EVALSNOOP_EVENT_USAGE) {
            /* The tick counters of two cores can differ slightly, and time must not go back. */
            raw.time = lane->last_time = MAX(raw.time + offset, lane->last_time);
            raw.began += offset;
            take_event(pairing, thread, &raw);
            g_clear_pointer(&lane->label, g_free);
            lane->resident_bytes = 0;
        }
    }
    lane->next_number = events->events[events->count - 1].number + 1;
    pairing->last_time = MAX(pairing->last_time, lane->last_time);
}

void es_pairing_close(EsPairing *pairing, guint64 time)
{
    time = MAX(time, pairing->last_time);
    GHashTableIter threads;
    gpointer id, value;
    g_hash_table_iter_init(&threads, pairing->threads);
    while (g_hash_table_iter_next(&threads, &id, &value)) {
        Thread *thread = value;
        pairing->host->name_thread(pairing->host->context, *(guint64 *)id, &thread->shown);
        for (guint64 end = time; thread->running.tail; end += STAGGER_NS)
            abandon(pairing, g_queue_peek_tail(&thread->running), end, ES_UNSEEN_OPEN);
    }
    while (pairing->suspended.head)
        abandon(pairing, g_queue_peek_head(&pairing->suspended), time, ES_UNSEEN_OPEN);
}
