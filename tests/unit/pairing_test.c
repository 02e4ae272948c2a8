/* Drops stretches of a random program's events, at every kind of place, and checks the promises of
 * moment.h. */
#include "unit.h"
#include "verbs/trace/pairing.h"

enum {
    STEPS = 3000,
    THREADS = 3,
    SEEDS = 200,
};

typedef struct {
    guint64 began, ended;
} Slice;

typedef struct {
    GArray *slices[THREADS];
    guint8 entries[STEPS + 1], exits[STEPS + 1];
    guint64 seen, in_gaps;
} Reader;

/* A program's threads call, return, yield, and resume each other's generators, one event
 * in each `pace` nanoseconds. */
static GArray *run_program(GRand *dice, guint pace)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(struct evalsnoop_event));
    GQueue stacks[THREADS] = {G_QUEUE_INIT}, suspended = G_QUEUE_INIT;
    g_autofree struct evalsnoop_event *calls = g_new(struct evalsnoop_event, STEPS);
    for (guint step = 0; step < STEPS; step++) {
        guint thread = g_rand_int_range(dice, 0, THREADS), choice = g_rand_int_range(dice, 0, 10);
        GQueue *stack = &stacks[thread];
        struct evalsnoop_event *call = g_queue_peek_tail(stack);
        guint64 now = 1000000 + (guint64)pace * step;
        guint kind = EVALSNOOP_EVENT_CALL;
        if (call && choice < 5) {
            kind = call->flags && choice < 3 ? EVALSNOOP_EVENT_YIELD : EVALSNOOP_EVENT_RETURN;
            g_queue_pop_tail(stack);
        } else if (suspended.length && choice < 7) {
            kind = g_rand_int_range(dice, 0, 5) ? EVALSNOOP_EVENT_RESUME : EVALSNOOP_EVENT_RETURN;
            call = g_queue_pop_head(&suspended);
        } else {
            call = &calls[step];
            *call = (struct evalsnoop_event){
                .began = now, .call = step, .flags = choice % 2 ? EVALSNOOP_EVENT_GENERATOR : 0};
        }
        struct evalsnoop_event event = {step,
                                        now,
                                        .began = call->began,
                                        .call = call->call,
                                        .thread = thread,
                                        .depth = stack->length,
                                        .kind = kind,
                                        .flags = call->flags};
        g_array_append_val(events, event);
        if (kind != EVALSNOOP_EVENT_RETURN)
            g_queue_push_tail(kind == EVALSNOOP_EVENT_YIELD ? &suspended : stack, call);
    }
    for (guint i = 0; i < THREADS; i++)
        g_queue_clear(&stacks[i]);
    g_queue_clear(&suspended);
    return events;
}

static EsSubject *no_subject(void *context, guint64 id, gboolean is_python)
{
    return NULL;
}

static void name_thread(void *context, guint64 id, EsThread *thread)
{
    thread->tid = id;
}

static void read_moment(void *context, guint64 process, const EsEvent *moment)
{
    Reader *reader = context;
    if (moment->kind == ES_EVENT_GAP) {
        reader->in_gaps += moment->lost;
        return;
    }
    assert_in_range(moment->call, 1, STEPS);
    reader->seen += !moment->unseen;
    reader->entries[moment->call] += moment->kind == ES_EVENT_CALL;
    assert_int_equal(reader->entries[moment->call], 1);
    assert_int_equal(reader->exits[moment->call], 0);
    reader->exits[moment->call] += moment->kind == ES_EVENT_RETURN;
    Slice slice = {moment->slice_began, moment->time};
    if (slice.began && (moment->kind == ES_EVENT_YIELD || moment->kind == ES_EVENT_RETURN))
        g_array_append_val(reader->slices[moment->thread->tid], slice);
}

static void assert_nested(const GArray *slices)
{
    const Slice *all = (const Slice *)slices->data;
    for (guint later = 0; later < slices->len; later++) {
        assert_true(all[later].began <= all[later].ended);
        for (guint i = 0; i < later; i++)
            if (all[i].ended > all[later].ended ||
                (all[i].ended > all[later].began && all[i].began < all[later].began))
                fail_msg("slices %u and %u overlap", i, later);
    }
}

static void check_seed(guint seed, guint max_open)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(GArray) events = run_program(dice, seed % 2 ? 70 : 700);
    Reader reader = {0};
    for (guint i = 0; i < THREADS; i++)
        reader.slices[i] = g_array_new(FALSE, FALSE, sizeof(Slice));
    EsPairingHost host = {&reader, no_subject, name_thread, read_moment, .max_open = max_open};
    EsPairing *pairing = es_pairing_new(&host, 1);
    guint taken = 0, end = 0;
    for (guint at = g_rand_int_range(dice, 0, 20); at + 100 < STEPS;) {
        guint count = g_rand_int_range(dice, 1, 100);
        es_pairing_take(pairing,
                        &(EsRawEvents){1, 0, at != end,
                                       &g_array_index(events, struct evalsnoop_event, at), count});
        assert_true(host.open <= max_open);
        taken += count;
        end = at + count;
        at = end + (g_rand_boolean(dice) ? g_rand_int_range(dice, 1, 30) : 0);
    }
    es_pairing_close(pairing, 0);
    assert_int_equal(host.open, 0);
    assert_memory_equal(reader.entries, reader.exits, sizeof reader.exits);
    assert_int_equal(reader.in_gaps, end - taken);
    if (!host.given_up)
        assert_int_equal(reader.seen, taken);
    for (guint i = 0; i < THREADS; i++) {
        if (max_open == STEPS)
            assert_nested(reader.slices[i]);
        g_array_unref(reader.slices[i]);
    }
    es_pairing_free(pairing);
}

static void calls_pair_up_and_nest_across_gaps(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed++)
        check_seed(seed, STEPS);
}

static void calls_pair_up_when_there_is_little_room(void **state)
{
    for (guint seed = 0; seed < SEEDS; seed++)
        check_seed(seed, 1 + seed % 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_pair_up_and_nest_across_gaps),
        cmocka_unit_test(calls_pair_up_when_there_is_little_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
