/* Passes for a probed interpreter, and then damages all that the loader reads of it. It says
 * "ready", waits for a line once it is traced, does the damage that its argument names, and says
 * "damaged". */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

#include "evalsnoop/abi.h"
#include "evalsnoop/arch.h"

#define ADDRESS(pointer) ((__u64)(uintptr_t)(pointer))
#define COUNT(array) (sizeof(array) / sizeof *(array))

#define LEASE(number) STAP_PROBE(evalsnoop, lease##number);
#define EIGHT(a, b, c, d, e, f, g, h) \
    LEASE(a) LEASE(b) LEASE(c) LEASE(d) LEASE(e) LEASE(f) LEASE(g) LEASE(h)
#define TEN_TIMES(code) code code code code code code code code code code

static union {
    struct evalsnoop_control control;
    char pages[5 * 4096];
} block __attribute__((section(EVALSNOOP_SECTION), aligned(4096))) = {
    {EVALSNOOP_MAGIC, EVALSNOOP_ABI, EVALSNOOP_STATE_RUNNING, "Impostor", ~0ULL}};

static _Thread_local struct evalsnoop_sampled_thread sampled;
static struct evalsnoop_lane_view lanes[2000];
static struct evalsnoop_record records[EVALSNOOP_BATCH_RECORDS];
static __u64 token;

static __attribute__((noinline)) void send(__u32 kind, const void *data, __u64 size)
{
    struct evalsnoop_message message = {kind, random() % 4, token, ADDRESS(data), size};
    register const void *argument __asm__(EVALSNOOP_FIRST_ARGUMENT) = &message;
    __asm__ volatile("" : "+r"(argument) : : "memory");
    STAP_PROBE1(evalsnoop, message, argument);
}

static __attribute__((used)) void never_run(void)
{
    EIGHT(0, 1, 2, 3, 4, 5, 6, 7)
    EIGHT(8, 9, 10, 11, 12, 13, 14, 15)
    EIGHT(16, 17, 18, 19, 20, 21, 22, 23)
    EIGHT(24, 25, 26, 27, 28, 29, 30, 31)
#ifdef MANY_SITES
    TEN_TIMES(TEN_TIMES(STAP_PROBE1(evalsnoop, message, 0);))
#endif
}

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

/* Small numbers, so that kinds and ids are often valid, among large ones. */
static void scramble(void *data, size_t size)
{
    for (__u32 *word = data; size >= sizeof *word; size -= sizeof *word)
        *word++ = random() % 8 ? random() % 2 * (random() % 20) : (__u32)random() * 3;
}

/* The last leads back to the first. */
static void make_lanes(size_t count, __u64 data, __u64 size)
{
    for (size_t i = 0; i < count; i++)
        lanes[i] = (struct evalsnoop_lane_view){ADDRESS(&lanes[(i + 1) % count]),
                                                .number = i,
                                                .pairs = data,
                                                .opcode_ids = data,
                                                .lines = data,
                                                .counters = data,
                                                .counter_count = size,
                                                .batches = {{token, data, size, data, size}}};
    block.control.lanes = ADDRESS(lanes);
}

static void send_noise(void)
{
    static struct evalsnoop_event events[256];
    static struct evalsnoop_name name;
    static __u64 number;
    scramble(records, 64 * sizeof *records);
    scramble(events, sizeof events);
    scramble(&name, 256);
    for (size_t i = 0; i < COUNT(events); i++)
        events[i].number = number++;
    static struct evalsnoop_lane_view flushed;
    flushed = (struct evalsnoop_lane_view){
        .sequence = number, .number = 3, .batches = {{token, ADDRESS(records), 64}}};
    send(EVALSNOOP_MESSAGE_FLUSH, &flushed, 64);
    send(EVALSNOOP_MESSAGE_EVENTS, events, COUNT(events));
    send(EVALSNOOP_MESSAGE_NAME, &name, 256);
    send(EVALSNOOP_MESSAGE_ACTIVE + random() % 8, (void *)8, ~0ULL);
}

static void spin(clock_t ticks)
{
    for (clock_t end = clock() + ticks; clock() < end;)
        continue;
}

/* The shadow stack is too deep, then nowhere, and then anything. */
static void spin_on_wild_stacks(void)
{
    static struct evalsnoop_shadow_frame frames[5000];
    static struct evalsnoop_shadow_code code;
    static struct evalsnoop_shadow_view view;
    for (size_t i = 0; i < COUNT(frames); i++)
        frames[i] = (struct evalsnoop_shadow_frame){ADDRESS(&frames[i]), ADDRESS(&code)};
    __u64 top = ADDRESS(&frames[COUNT(frames) - 1]);
    view = (struct evalsnoop_shadow_view){token, ADDRESS(&sampled), 0, ADDRESS(frames), top, 0, 1};
    sampled.shadows[0] = ADDRESS(&view);
    spin(CLOCKS_PER_SEC / 10);
    view.top += 1ULL << 62;
    spin(CLOCKS_PER_SEC / 10);
    const __u64 wild[] = {0, 1, 16, ~0ULL, 1ULL << 62, ADDRESS(frames), top};
    __u64 *fields[] = {&code.id,     &code.first, &code.units,           &view.thread,
                       &view.bottom, &view.top,   &view.position_offset, &view.unit};
    for (int i = 0; i < 400; i++) {
        *fields[random() % COUNT(fields)] = wild[random() % COUNT(wild)];
        spin(CLOCKS_PER_SEC / 2000);
    }
}

static void share_control_block(void)
{
    int file = open("shared", O_RDWR | O_CREAT, 0600);
    if (write(file, &block, sizeof block) != sizeof block ||
        mmap(&block, sizeof block, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
            &block)
        abort();
}

static void damage(const char *kind)
{
    if (strcmp(kind, "cycle") == 0) {
        records[0] = (struct evalsnoop_record){{1, 0, EVALSNOOP_KIND_RETURNED}, 5};
        make_lanes(3, ADDRESS(records), 1);
    } else if (strcmp(kind, "hoard") == 0) {
        for (size_t i = 0; i < COUNT(records); i++)
            records[i] = (struct evalsnoop_record){{1, 0, EVALSNOOP_KIND_RETURNED}, 1};
        make_lanes(COUNT(lanes), ADDRESS(records), COUNT(records));
    } else if (strcmp(kind, "wild") == 0) {
        make_lanes(3, 1ULL << 63, ~0ULL);
        lanes[2].next = 8;
    } else if (strcmp(kind, "noise") == 0 || strcmp(kind, "flood") == 0) {
        scramble(records, sizeof records);
        make_lanes(3, ADDRESS(records), 500);
        for (int i = 0; i < 20; i++)
            send_noise();
    } else if (strcmp(kind, "stack") == 0) {
        spin_on_wild_stacks();
    }
}

int main(int count, char **words)
{
    block.control.thread_offset = (char *)&sampled - (char *)__builtin_thread_pointer();
    if (strcmp(words[1], "shared") == 0)
        share_control_block();
    say("ready");
    char line[16];
    if (!fgets(line, sizeof line, stdin))
        return 1;
    token = ((volatile struct evalsnoop_slot *)block.control.slots)->token;
    send(EVALSNOOP_MESSAGE_ACTIVE, &block.control, 0);
    damage(words[1]);
    say("damaged");
    while (strcmp(words[1], "flood") == 0)
        send_noise();
    return !fgets(line, sizeof line, stdin);
}
