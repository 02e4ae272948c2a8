/* All that reads a CPython's memory from outside, on real interpreters whose memory seems damaged
 * (damage.h). An input chooses a scene and a reader, and the rest of it is the damage.
 *
 * FUZZ_SCENES has a line for each process: a Python, and then the arguments of scene.py. */
#include <fcntl.h>
#include <string.h>

#include "agent/files.h"
#include "damage.h"
#include "sources/probes/features.h"
#include "target/cpython/builtins.h"
#include "target/cpython/gil.h"
#include "target/cpython/heap/greenlets.h"
#include "target/cpython/heap/startup.h"
#include "target/cpython/heap/tasks.h"
#include "target/cpython/pending_calls.h"
#include "target/cpython/thread_name.h"
#include "target/process/proc.h"
#include "target/process/service.h"
#include "verbs/dump/process.h"

enum {
    MAX_SCENES = 16,
    MAX_READERS = 8,
    SEEDS_PER_READER = 4,
    SEED_BYTES = 50,
};

typedef struct {
    guint pid;
    EsInterpreter interpreter;
    Original original;
    GArray *threads; /* EsThreadState, as they really are */
    GArray *words[MAX_READERS];
} Scene;

static Scene scenes[MAX_SCENES];
static guint scene_count;

/* service_fuzz.c has the real one, which is slow. */
EsService es_service_of(guint pid)
{
    return es_service_named("scene");
}

/* The readers. Each returns whether it has found what a healthy scene has. */

static gboolean is_text(const char *text)
{
    g_assert_true(!text || g_utf8_validate(text, -1, NULL));
    return text != NULL;
}

static gboolean read_dump(const Scene *scene)
{
    g_autoptr(EsRecording) dump = es_dump_process(scene->pid, &scene->interpreter,
                                                  &(EsDumpConfig){.label = "request_id"}, NULL);
    if (!dump)
        return FALSE;
    export_as(dump, "text");
    export_as(dump, "json");
    return es_table_size(es_recording_table(dump, &es_dump_tasks_schema)) +
               es_table_size(es_recording_table(dump, &es_dump_greenlets_schema)) >
           3;
}

/* As `profile --tasks` does. Its second look builds on what the first has learnt. */
static gboolean read_tasks(const Scene *scene)
{
    g_autoptr(EsSnapshot) snapshot = es_snapshot_open(scene->pid, &scene->interpreter, 1, NULL);
    g_autoptr(EsTasks) tasks = es_tasks_new(snapshot);
    g_autoptr(EsGreenlets) greenlets = es_greenlets_new(snapshot);
    guint found = 0;
    for (guint look = 0; look < 2; look++) {
        g_autoptr(GArray) current = es_addresses_new();
        es_snapshot_begin(snapshot);
        found = es_tasks_list(tasks) + es_greenlets_list(greenlets)->len;
        es_tasks_current(tasks, current);
        es_greenlets_current(greenlets, current);
        for (guint i = 0; i < current->len; i++) {
            g_auto(EsTask) task = {0};
            if (!es_task_read(tasks, es_address_at(current, i), &task))
                es_greenlet_read(greenlets, es_address_at(current, i), &task);
        }
    }
    return found > 3;
}

static EsWalker walker_of(const Scene *scene)
{
    const EsInterpreter *interpreter = &scene->interpreter;
    return (EsWalker){{.runtime = interpreter->image->cpython_runtime + interpreter->bias},
                      es_layout_of(interpreter->image, NULL),
                      es_memory_read};
}

static void take_code(EsWalker *walker, void *unused)
{
    EsCode code = {NULL};
    es_walker_read_code(walker, &code);
    es_walker_rename_code(walker, &code);
    is_text(code.name);
    is_text(code.file);
    g_bytes_unref(code.lines);
}

static void take_builtin(EsWalker *walker, guint64 id, const struct es_builtin *found, void *named)
{
    *(guint *)named += is_text(es_builtin_name(walker, found));
}

/* The sampler's walker, with the built-in functions that the threads are blocked in. */
static gboolean read_stacks(const Scene *scene)
{
    guint named = 0;
    g_autofree struct es_stack_record *stack = g_new0(struct es_stack_record, 1);
    for (guint i = 0; i < scene->threads->len; i++) {
        EsWalker walker = walker_of(scene);
        walker.walk.thread_pointer = g_array_index(scene->threads, EsThreadState, i).pointer;
        es_walker_run(&walker, stack->frames, take_code, NULL);
        es_walker_find_builtins(&walker, stack, take_builtin, &named);
        is_text(es_thread_name(&walker, walker.walk.root_frame));
        es_walker_first_root(&walker);
    }
    return named > 0;
}

/* The GIL, and the queue that --inject adds to. */
static gboolean read_runtime(const Scene *scene)
{
    EsWalker walker = walker_of(scene);
    guint64 address;
    struct es_gil_state state;
    gboolean has_gil = es_gil_find(&walker, &address, &state) == ES_GIL_FOUND;
    if (has_gil)
        es_gil_holder(&walker, &state);
    EsCallQueue queue = {-1, walker.layout, walker.walk.runtime};
    gboolean is_open = es_call_queue_inspect(&queue) == ES_QUEUE_OPEN;
    es_call_queue_holds(&queue, &(EsPendingCall){1, 2});
    return has_gil && is_open;
}

/* What names the service of a process that has changed its title. */
static gboolean read_startup(const Scene *scene)
{
    g_auto(GStrv) words = es_startup_words(scene->pid);
    g_autofree char *value = es_startup_variable(scene->pid, "PYTHONHASHSEED");
    return words && words[0] && g_strcmp0(value, "0") == 0;
}

static gboolean read_verdict(const Scene *scene)
{
    EsInterpreter interpreter;
    g_autoptr(GError) error = NULL;
    g_assert_true(es_interpreter_find(scene->pid, &interpreter, NULL));
    gboolean counts = es_features_check(&interpreter, EVALSNOOP_FEATURE_CALLS, &error);
    g_assert_true(counts == es_provider_counts(&interpreter.provider) && counts == !error);
    return counts;
}

/* A dump reads the most, and so has more of the runs. */
static gboolean (*const readers[MAX_READERS])(const Scene *) = {
    read_dump,   read_dump,    read_dump,    read_tasks,
    read_stacks, read_runtime, read_startup, read_verdict};

/* Setting up */

/* The process ends when we do, since that closes its input. */
static guint start_process(const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    g_autofree char *script = g_build_filename(g_getenv("FUZZ_FOLDER"), "scene.py", NULL);
    g_autofree char *preload = g_strconcat("LD_PRELOAD=", es_agent_preload_path(NULL), NULL);
    GPid pid;
    int orders, answers;
    char answer[sizeof "ready"];
    g_assert_true(g_spawn_async_with_pipes(
        NULL, (char *[]){words[0], "-B", script, words[1], words[2], NULL},
        (char *[]){preload, "PYTHONHASHSEED=0", NULL}, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
        &orders, &answers, NULL, NULL));
    g_assert_cmpint(read(answers, answer, sizeof answer), ==, sizeof answer);
    while (es_proc_thread_state(pid, pid) != 'S')
        g_thread_yield();
    return pid;
}

static void start_scene(Scene *scene, const char *line)
{
    scene->pid = start_process(line);
    scene->original =
        (Original){g_hash_table_new(NULL, NULL), es_proc_open_memory(scene->pid, O_RDONLY, NULL)};
    note_words(&scene->original, NULL);
    g_assert_true(es_interpreter_find(scene->pid, &scene->interpreter, NULL));
    g_autoptr(EsSnapshot) snapshot = es_snapshot_open(scene->pid, &scene->interpreter, 1, NULL);
    es_snapshot_begin(snapshot);
    scene->threads = g_array_copy(snapshot->threads);
    for (guint i = 0; i < MAX_READERS; i++) {
        note_words(&scene->original, scene->words[i] = es_addresses_new());
        if (!readers[i](scene))
            g_error("reader %u does not understand a healthy %s", i, line);
    }
}

void make_seeds(void)
{
    g_auto(GStrv) lines = g_strsplit(g_getenv("FUZZ_SCENES"), "\n", MAX_SCENES);
    for (; lines[scene_count]; scene_count++)
        start_scene(&scenes[scene_count], lines[scene_count]);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (guint i = 0; i < scene_count * MAX_READERS * SEEDS_PER_READER; i++) {
        guint8 seed[SEED_BYTES] = {i % scene_count, i / scene_count};
        for (guint at = 2; at < sizeof seed; at++)
            seed[at] = g_rand_int(dice);
        add_seed(seed, sizeof seed);
    }
}

void fuzz(Input *input)
{
    Scene *scene = &scenes[take_byte(input) % scene_count];
    guint reader = take_byte(input) % MAX_READERS;
    damage_words(&scene->original, scene->words[reader], input);
    readers[reader](scene);
}
