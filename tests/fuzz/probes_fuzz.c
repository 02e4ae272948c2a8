/* All that a probed interpreter can send, through each verb and into each format. An
 * input chooses a verb, and then holds steps: a letter and its numbers. */
#include <string.h>

#include "fakes.h"
#include "fuzz.h"
#include "serve/metrics.h"
#include "verbs/allocs/allocs.h"
#include "verbs/calls/calls.h"
#include "verbs/opcodes/opcodes.h"
#include "verbs/trace/trace.h"

static const struct {
    const char *verbs[8];
    gboolean has_records, has_events;
    const char *timeline; /* the format that `trace` streams in */
    guint64 slower_than_ns;
    gboolean is_detailed; /* `opcodes --sites`, or `calls --slowest` */
} runs[] = {
    {{"opcodes"}, TRUE},
    {{"allocs"}, TRUE},
    {{"calls"}, TRUE},
    {{"lines"}, TRUE},
    {{"gc"}, TRUE},
    {{"gil"}, TRUE},
    {{"opcodes", "allocs", "calls", "lines", "gc", "gil", "trace"}, TRUE, TRUE},
    {{"trace"}, FALSE, TRUE},
    {{"trace"}, FALSE, TRUE, "text"},
    {{"trace"}, FALSE, TRUE, "text", 1000000},
    {{"trace"}, FALSE, TRUE, "jsonl"},
    {{"trace"}, FALSE, TRUE, "chrome"},
    {{"trace"}, FALSE, TRUE, "pfw"},
    {{"opcodes"}, TRUE, .is_detailed = TRUE},
    {{"calls"}, FALSE, TRUE, .is_detailed = TRUE},
};

#define ADD(literal) g_string_append_len(seed, literal, sizeof(literal) - 1)

/* A label, a call with three parts, and those parts. */
static void add_slow_call(GString *seed)
{
    g_string_append_printf(seed, "e%c%c%c", 0, 0, EVALSNOOP_EVENT_LABEL);
    ADD("\0\0abcd\0\1\0");
    for (guint kind = EVALSNOOP_EVENT_SLOW_CALL; kind <= EVALSNOOP_EVENT_SLOW_AWAIT; kind++) {
        g_string_append_printf(seed, "e%c%c%c", 0, 0, kind);
        ADD("\x70\0\1\x10\1\2\5\3\0");
    }
}

void make_seeds(void)
{
    for (guint run = 0; run < G_N_ELEMENTS(runs); run++) {
        g_autoptr(GString) seed = g_string_new(NULL);
        g_string_append_printf(seed, "%c%c", run, 0);
        ADD("n\1\0\7\0\4\7\13mainapp.py!"
            "n\2\1\0\0\4\0\4pool"
            "n\3\2\0\0\14\0\14\1\0\0\0\0\0\0\0\11\0\0\0");
        for (guint kind = 1; runs[run].has_records && kind <= EVALSNOOP_KIND_SITE; kind++) {
            g_string_append_printf(seed, "r%c%c", kind, kind % 3 + 1);
            ADD("\1\0\0\0\2\x60\x30\1\7\1\2");
        }
        for (guint kind = 1; runs[run].has_events && kind <= EVALSNOOP_EVENT_SLOW_AWAIT; kind++) {
            g_string_append_printf(seed, "e%c%c%c%c", 0, kind / 4 % 2, kind, kind * 10);
            ADD("\4\1\1\1\2\5\0\0");
        }
        if (runs[run].has_events)
            add_slow_call(seed);
        ADD("c");
        add_seed(seed->str, seed->len);
    }
}

static void send_name(Input *input)
{
    struct evalsnoop_name name = {.id = take_number(input)};
    name.kind = take_byte(input);
    name.line = take_number(input);
    name.cut = take_byte(input);
    name.name_size = take_number(input);
    name.file_size = take_number(input);
    guint size = take_byte(input);
    take_bytes(input, name.text, size);
    fake_forward((struct es_forwarded){ES_FORWARDED_NAME,
                                       offsetof(struct evalsnoop_name, text) + size,
                                       .tid = name.kind == EVALSNOOP_NAME_THREAD, .process = 1},
                 &name);
}

static void send_record(Input *input)
{
    struct es_tally_key key = {.key.tag = take_byte(input)};
    key.key.id = take_number(input);
    key.key.other = take_number(input);
    key.key.tag |= take_byte(input) << 8;
    key.key.tag |= take_number(input) << EVALSNOOP_TAG_DETAIL_SHIFT;
    key.key.extra = key.key.tag >> EVALSNOOP_TAG_DETAIL_SHIFT;
    key.process = take_byte(input) % 3;
    struct es_tally tally = {take_number(input)};
    __u64 *figures[] = {&tally.sum[0], &tally.sum[1], &tally.min, &tally.max};
    for (gsize i = 0; i < G_N_ELEMENTS(figures); i++)
        *figures[i] = take_number(input);
    guint bucket = take_byte(input) % EVALSNOOP_OCTAVE_BUCKETS;
    tally.buckets[bucket] = take_number(input);
    fake_tally(&key, &tally);
}

/* `numbers` has the number that each lane's next event should have. */
static void send_events(Input *input, guint64 *numbers)
{
    struct evalsnoop_event events[4];
    guint place = take_byte(input), lane = place % 4, count = 0;
    numbers[lane] += take_number(input);
    do {
        struct evalsnoop_event *event = &events[count];
        *event = (struct evalsnoop_event){numbers[lane]++, .kind = take_byte(input)};
        event->time = take_number(input);
        event->flags = take_byte(input);
        __u64 *figures[] = {&event->began, &event->call, &event->id, &event->thread};
        for (gsize i = 0; i < G_N_ELEMENTS(figures); i++)
            *figures[i] = take_number(input);
        event->line = take_number(input);
        event->depth = take_number(input);
    } while (++count < G_N_ELEMENTS(events) && take_byte(input) % 2);
    fake_forward((struct es_forwarded){ES_FORWARDED_EVENTS, count * sizeof *events, place % 128,
                                       .process = 1 + place / 128},
                 events);
}

static void take_steps(Input *input, EsCapture *capture)
{
    guint64 numbers[4] = {0};
    while (input->size) {
        guint step = take_byte(input);
        if (step == 'n') {
            send_name(input);
        } else if (step == 'r') {
            send_record(input);
        } else if (step == 'e') {
            send_events(input, numbers);
        } else if (step == 'c') {
            es_capture_collect(capture);
            es_sweep();
        }
    }
}

static void export_metrics(const EsRecording *whole)
{
    EsMetrics *metrics = es_metrics_new("fuzz", ES_FEWEST_SERIES);
    for (guint p = 0; p < whole->parts->len; p++) {
        const EsRecording *part = whole->parts->pdata[p];
        for (guint t = 0; t < part->tables->len; t++)
            es_metrics_add(metrics, part, part->tables->pdata[t], FALSE);
    }
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_add(all, metrics);
    g_autoptr(GString) text = g_string_new(NULL);
    es_metrics_write(all, text);
    es_metrics_free(metrics);
    g_assert_true(g_utf8_validate(text->str, text->len, NULL));
}

static EsPlan *plan_of(guint run, const EsVerb *verb, EsTimeline *timeline)
{
    EsPlan *plan = es_verb_plan(verb);
    plan->config->max_entries = 8;
    if (verb == &es_allocs_verb)
        ((EsAllocsConfig *)plan->config)->live = ((EsAllocsConfig *)plan->config)->peak = TRUE;
    if (verb == &es_trace_verb) {
        ((EsTraceConfig *)plan->config)->timeline = timeline;
        ((EsTraceConfig *)plan->config)->slower_than_ns = runs[run].slower_than_ns;
    }
    if (verb == &es_opcodes_verb)
        ((EsOpcodesConfig *)plan->config)->sites = runs[run].is_detailed;
    if (verb == &es_calls_verb)
        ((EsCallsConfig *)plan->config)->slowest = runs[run].is_detailed ? 2 : 0;
    if (runs[run].is_detailed)
        plan->needs = verb->choose_needs(plan->config);
    return plan;
}

void fuzz(Input *input)
{
    guint run = take_byte(input) % G_N_ELEMENTS(runs), choices = take_byte(input);
    g_autoptr(EsTimeline) timeline =
        runs[run].timeline
            ? es_timeline_open(
                  es_timeline_format(runs[run].timeline, NULL), &(EsView){.output = "/dev/null"},
                  (EsTimelineContent){.only_slow = runs[run].slower_than_ns != 0}, NULL)
            : NULL;
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *verb = runs[run].verbs; *verb; verb++)
        g_ptr_array_add(plans, plan_of(run, es_verb_named(*verb), timeline));
    static const EsScope scope;
    g_autoptr(EsCapture) capture = es_capture_new(plans, &scope, NULL, NULL);
    g_assert_nonnull(capture);
    take_steps(input, capture);
    g_autoptr(EsRecording) whole = es_capture_take(capture, TRUE);
    for (guint i = 0; i < whole->parts->len; i++)
        for (guint64 id = 1; id <= 2; id++)
            es_recording_add_process(whole->parts->pdata[i], id, "python3", "CPython");
    if (timeline) {
        g_assert_true(es_timeline_finish(timeline, whole->parts->pdata[0], NULL));
    } else {
        export_all(whole->parts->len > 1 ? whole : whole->parts->pdata[0], choices);
        export_metrics(whole);
    }
}
