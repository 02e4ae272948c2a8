/* The control block and the lanes, in a file that stands for a process's memory. It begins as that
 * of a healthy process, and the input says which words to change, and when to read them. */
#include <string.h>

#include "fakes.h"
#include "fuzz.h"
#include "sources/probes/unflushed.h"
#include "target/process/proc.h"

enum {
    TOKEN = 7,
    LANES = 3,
};

/* The words that matter come first, so that they are hit often. */
typedef struct {
    guint64 semaphore;
    struct evalsnoop_lane_view lanes[LANES];
    struct evalsnoop_record records[2];
    struct evalsnoop_event events[2];
    struct evalsnoop_bell bells[2];
    guint64 dispatch_table;
    struct evalsnoop_control control;
} Memory;

void make_seeds(void)
{
    ADD_SEED("\2r\0r\0r\5");
    ADD_SEED("\3r\0l\4\1\2r\1l\0\1\0l\1\1\10r\0");
    ADD_SEED("\0s\0\1\11s\1\1\7s\2\2\200s\3\4\100c\4\0r\0");
}

static void make_healthy(Memory *memory)
{
    *memory = (Memory){.semaphore = 1,
                       .records = {{{1, 0, EVALSNOOP_KIND_OBJECT}, 5}},
                       .events = {{0}, {1}},
                       .control = {EVALSNOOP_MAGIC, EVALSNOOP_ABI, EVALSNOOP_STATE_RUNNING,
                                   .lanes = offsetof(Memory, lanes),
                                   .verdict = EVALSNOOP_VERDICT_PROVED, .bell_count = 2,
                                   .bells = offsetof(Memory, bells), .opcode_ids = {1, 2}}};
    for (guint i = 0; i < G_N_ELEMENTS(memory->bells); i++)
        memory->bells[i] = (struct evalsnoop_bell){offsetof(Memory, dispatch_table) + i, 1};
    for (guint i = 0; i < LANES; i++)
        memory->lanes[i] = (struct evalsnoop_lane_view){
            .next = i + 1 < LANES ? offsetof(Memory, lanes) + (i + 1) * sizeof *memory->lanes : 0,
            .number = i,
            .counters = offsetof(Memory, records),
            .counter_count = 2,
            .batches = {{TOKEN, offsetof(Memory, records), 2, offsetof(Memory, events), 2}},
        };
}

static void change_word(Input *input, int file, guint64 base, guint words)
{
    guint64 address = base + take_byte(input) % words * sizeof address;
    guint64 word = take_number(input);
    g_assert_true(es_memory_write(file, address, &word, sizeof word));
}

/* A process may put its bells wherever it likes, and then gets a byte there. */
static gboolean has_moved_bells(const Memory *memory)
{
    static Memory healthy;
    make_healthy(&healthy);
    return memory->control.verdict == EVALSNOOP_VERDICT_PROVED && memory->control.bell_count &&
           (memory->control.bell_count > healthy.control.bell_count ||
            memory->control.bells != healthy.control.bells ||
            memcmp(memory->bells, healthy.bells, sizeof healthy.bells) != 0);
}

/* Nothing but the slots, the call for attention and the bells may ever be written. */
static void claim_and_release(EsControl *control, const struct evalsnoop_slot *request)
{
    static Memory before, after;
    g_assert_true(es_memory_read(control->memory, 0, &before, sizeof before));
    if (es_control_claim(control, &(EsProcess){.interpreter.provider.image = &(EsImage){.fd = -1}},
                         request, NULL))
        es_control_release(control, request->token);
    g_assert_true(es_memory_read(control->memory, 0, &after, sizeof after));
    after.control.attention = before.control.attention;
    memcpy(after.control.slots, before.control.slots, sizeof after.control.slots);
    after.dispatch_table = before.dispatch_table;
    if (!has_moved_bells(&before))
        g_assert_cmpmem(&before, sizeof before, &after, sizeof after);
}

static void ignore_events(const EsRawEvents *events, void *context)
{
    g_assert_cmpuint(events->count, <=, EVALSNOOP_BATCH_EVENTS);
}

static void ignore_tally(const struct es_tally_key *key, const struct es_tally *tally, void *unused)
{
    g_assert_cmpint((gint64)tally->count, >=, 0);
}

void fuzz(Input *input)
{
    static Memory memory;
    make_healthy(&memory);
    g_auto(EsFd) file = take_file(&(Input){(const guint8 *)&memory, sizeof memory});
    g_assert_true(ftruncate(file, sizeof memory + sizeof(struct evalsnoop_pairs)) == 0);
    struct evalsnoop_slot request = {.token = TOKEN, .features = take_byte(input)};
    EsControl control = {file, offsetof(Memory, control)};
    g_autoptr(EsRecording) recording = es_recording_new(&es_record_contents);
    g_autoptr(GHashTable) pending = es_pending_new();
    EsEventOrder *order = es_event_order_new(&recording, NULL, ignore_events, NULL, NULL);
    EsUnflushed *unflushed = es_unflushed_new(NULL, pending, 1, 0);

    for (guint reads = 0; input->size && reads < 4;) {
        guint step = take_byte(input);
        if (step == 'l') {
            change_word(input, file, 0, offsetof(Memory, control) / 8);
        } else if (step == 'c') {
            change_word(input, file, control.address,
                        offsetof(struct evalsnoop_control, opcode_ids) / 8);
        } else if (step == 's') {
            guint slot = take_byte(input) % EVALSNOOP_SLOTS;
            change_word(input, file, offsetof(Memory, control.slots) + slot * sizeof request, 8);
        } else if (step == 'r') {
            g_assert_true(
                es_memory_read(file, control.address, &control.copy, sizeof control.copy));
            es_unflushed_is_busy(&control, TOKEN);
            es_unflushed_read(unflushed, &control, &request);
            fake_mark = take_number(input);
            es_unflushed_deliver(unflushed, order);
            es_unflushed_apply(unflushed);
            es_pending_settle(pending, ignore_tally, NULL);
            reads++;
        }
    }
    claim_and_release(&control, &request);
    es_unflushed_free(unflushed);
    es_event_order_free(order);
}
