/* A process sends each call that is among its slowest so far, as a run of events: a label, the
 * call, and its parts. All become rows, and those that have been beaten are dropped now and then.
 */
#include "base/pool.h"
#include "sources/probes/labels.h"
#include "sources/probes/ticks.h"
#include "target/process/clock.h"
#include "verbs/calls/slowest.h"

enum {
    MAX_PARTS = 64,
    MAX_LANES = 1024, /* of one process; any more share these */
    ROWS_BETWEEN_TRIMS = 4096,
};

/* The run of events that a lane is in the middle of. */
typedef struct {
    EsLabelPieces pieces;
    char *label;
    GArray *events; /* the call, and then its parts */
} Run;

typedef struct {
    guint64 id;
    gint64 ahead_ns;  /* es_ticks_ahead() */
    GHashTable *runs; /* by lane */
} Process;

typedef struct {
    GHashTable *processes;
    guint rows_since_trim;
} State;

static void free_run(gpointer data)
{
    Run *run = data;
    g_array_unref(run->events);
    g_free(run->label);
    g_free(run);
}

static void free_process(gpointer process)
{
    g_hash_table_unref(((Process *)process)->runs);
    g_free(process);
}

static void *new_state(EsSubscription *sub)
{
    State state = {g_hash_table_new_full(g_int64_hash, g_int64_equal, free_process, NULL)};
    return g_memdup2(&state, sizeof state);
}

static void free_state(gpointer state)
{
    g_hash_table_unref(((State *)state)->processes);
    g_free(state);
}

static void configure(const EsConfig *common, struct evalsnoop_slot *request)
{
    const EsCallsConfig *config = (const EsCallsConfig *)common;
    request->slowest = (__u32)config->slowest;
    es_label_request(config->label, request);
}

static Process *find_process(State *state, guint64 id, gint64 likely_offset_ns)
{
    Process *process = g_hash_table_lookup(state->processes, &id);
    if (!process) {
        process = g_new(Process, 1);
        *process =
            (Process){id, es_ticks_ahead(es_clock_offset_ns(es_pid_of(id), likely_offset_ns)),
                      g_hash_table_new_full(NULL, NULL, NULL, free_run)};
        g_hash_table_add(state->processes, process);
    }
    return process;
}

static Run *find_run(Process *process, guint lane)
{
    gpointer key = GUINT_TO_POINTER(lane % MAX_LANES);
    Run *run = g_hash_table_lookup(process->runs, key);
    if (!run) {
        run = g_new0(Run, 1);
        run->events = g_array_new(FALSE, FALSE, sizeof(struct evalsnoop_event));
        g_hash_table_insert(process->runs, key, run);
    }
    return run;
}

static void added(EsSubscription *sub, const EsProcess *process)
{
    find_process(sub->state, process->id, process->clock_offset_ns);
}

static void ended(EsSubscription *sub, guint64 id)
{
    g_hash_table_remove(((State *)sub->state)->processes, &id);
}

static void trim(EsSubscription *sub)
{
    es_slowest_trim(sub->part->recording);
    ((State *)sub->state)->rows_since_trim = 0;
}

/* Takes no more than is left of the call's time, whatever the target says. */
static guint64 take_from(guint64 *rest, guint64 ns)
{
    ns = MIN(ns, *rest);
    *rest -= ns;
    return ns;
}

static void add_await(EsSubscription *sub, const EsCell *call, guint line, guint64 ns,
                      guint64 count)
{
    EsCell row[ES_MAX_COLUMNS] = {[ES_SLOW_AWAIT_LINE].number = line,
                                  [ES_SLOW_AWAIT_TIME].number = ns,
                                  [ES_SLOW_AWAIT_COUNT].number = count};
    memcpy(row, call, (ES_SLOW_TID + 1) * sizeof *row);
    if (ns)
        es_part_add_detail(sub->part, &es_slowest_awaits_schema, row, 1);
}

static void add_call(EsSubscription *sub, const Process *process, const Run *run)
{
    const struct evalsnoop_event *call = &g_array_index(run->events, struct evalsnoop_event, 0);
    const struct evalsnoop_event *end = call + run->events->len;
    const EsName function = *es_probes_name(sub, call->id);
    const EsName *thread = es_probes_name(sub, call->thread);
    guint64 rest = es_elapsed(call->began, call->time);
    EsCell row[ES_MAX_COLUMNS] = {
        [ES_PROCESS_COLUMN].number = process->id,
        [ES_SLOW_NAME].text = function.name,
        [ES_SLOW_FILE].text = function.file,
        [ES_SLOW_LINE].number = function.line,
        [ES_SLOW_START].number = call->began + es_probes_epoch(sub->source) - process->ahead_ns,
        [ES_SLOW_TID].number = thread->tid,
        [ES_SLOW_THREAD].text = thread->name,
        [ES_SLOW_LABEL].text = es_label_intern(run->label),
        [ES_SLOW_REMARK].text = es_intern(call->flags & EVALSNOOP_EVENT_RAISED ? "raised" : ""),
        [ES_SLOW_TOTAL].number = rest,
    };
    row[ES_SLOW_RUNNING].number = take_from(&rest, call->call);
    for (const struct evalsnoop_event *part = call + 1; part < end; part++) {
        if (part->kind == EVALSNOOP_EVENT_SLOW_GC)
            row[ES_SLOW_GC].number += take_from(&rest, part->call);
        if (part->kind == EVALSNOOP_EVENT_SLOW_GIL) {
            row[ES_SLOW_GIL_WAIT].number += take_from(&rest, part->call);
            row[ES_SLOW_HAS_GIL].number = TRUE;
        }
    }
    row[ES_SLOW_SUSPENDED].number = rest;
    es_part_add_detail(sub->part, &es_slowest_schema, row, 1);
    for (const struct evalsnoop_event *part = call + 1; part < end; part++)
        if (part->kind == EVALSNOOP_EVENT_SLOW_AWAIT && part->line)
            add_await(sub, row, part->line, take_from(&rest, part->call), part->id);
    add_await(sub, row, 0, rest, 0);

    guint rows = es_table_size(es_recording_table(sub->part->recording, &es_slowest_schema));
    if (++((State *)sub->state)->rows_since_trim > ROWS_BETWEEN_TRIMS + rows / 2)
        trim(sub);
}

static void start_over(Run *run)
{
    g_array_set_size(run->events, 0);
    g_clear_pointer(&run->label, g_free);
}

static void take_event(EsSubscription *sub, const Process *process, Run *run,
                       const struct evalsnoop_event *event)
{
    if (event->kind == EVALSNOOP_EVENT_LABEL) {
        start_over(run);
        run->label = es_label_take(&run->pieces, event);
        return;
    }
    gboolean is_next = run->events->len
                           ? event->kind > EVALSNOOP_EVENT_SLOW_CALL
                           : event->kind == EVALSNOOP_EVENT_SLOW_CALL && event->depth <= MAX_PARTS;
    if (is_next)
        g_array_append_vals(run->events, event, 1);
    gboolean is_whole =
        is_next && run->events->len > g_array_index(run->events, struct evalsnoop_event, 0).depth;
    if (is_whole)
        add_call(sub, process, run);
    if (is_whole || !is_next)
        start_over(run);
}

static void take_events(EsSubscription *sub, const EsRawEvents *events)
{
    Process *process = find_process(sub->state, events->process, es_own_clock_offset_ns());
    Run *run = find_run(process, events->lane);
    if (events->follows_gap) {
        run->pieces.size = 0;
        start_over(run);
    }
    for (gsize i = 0; i < events->count; i++)
        take_event(sub, process, run, &events->events[i]);
}

static void collected(EsSubscription *sub, gboolean last)
{
    if (((State *)sub->state)->rows_since_trim)
        trim(sub);
}

const EsProbeConsumer es_slowest_consumer = {
    .features = EVALSNOOP_FEATURE_CALLS | EVALSNOOP_FEATURE_SLOWEST,
    .configure = configure,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .take_events = take_events,
    .ended = ended,
    .collected = collected,
};
