#include "sources/sampler/stacks.h"

#include <string.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/units.h"
#include "sources/sampler/native.h"

enum {
    /* A record can arrive a round before its counts, and a wait can end a round before its own. */
    ROUNDS_KEPT = 3,
};

G_STATIC_ASSERT(ES_LOSS_COUNT <= 64);

/* What a key stands for, and what has been counted under it but is in no recording yet. */
typedef struct {
    guint64 key;
    guint64 process;
    guint tid;
    const char *thread; /* as the kernel knows it */
    const char *opcode;
    EsStack *stack;
    gboolean is_unwinding; /* `stack` has only the Python frames so far, leaf first */
    guint64 flaws;         /* a bit for each EsLoss */
    guint idle_rounds;
    guint64 samples, waits;
    /* A wait is reported while it lasts, and BPF adds its whole length when it ends. So what is new
     * in a round is `ended_ns` plus `open_ns`, less `reported_ns`. */
    guint64 ended_ns, open_ns, reported_ns;
} Entry;

struct EsStacks {
    EsSource *source;
    const EsSampling *sampling;
    EsStackHandler handle;
    void *context;
    EsUnwinder *unwinder; /* NULL until a C stack is to be unwound */
    EsSymbols *kernel;
    GPtrArray *layouts;
    GHashTable *processes; /* &id -> EsSampled */
    GHashTable *entries;   /* &key -> Entry */
    GHashTable *machines;  /* &key -> a machine record whose stack record is still to come */
};

static void entry_free(gpointer entry)
{
    es_text_release(((Entry *)entry)->thread);
    es_text_release(((Entry *)entry)->opcode);
    es_stack_free(((Entry *)entry)->stack);
    g_free(entry);
}

static GHashTable *new_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_value);
}

EsStacks *es_stacks_new(EsSource *source, const EsSampling *sampling, EsStackHandler handle,
                        void *context, GError **error)
{
    EsSymbols *kernel = NULL;
    if (sampling->kernel && !(kernel = es_symbols_of_kernel(error))) {
        es_add_hint(error,
                    "leave --kernel out, or run with CAP_SYSLOG and kernel.kptr_restrict below 2");
        return NULL;
    }
    EsStacks *stacks = g_new(EsStacks, 1);
    *stacks = (EsStacks){
        .source = source,
        .sampling = sampling,
        .handle = handle,
        .context = context,
        .kernel = kernel,
        .layouts = g_ptr_array_new(),
        .processes = new_table((GDestroyNotify)es_sampled_free),
        .entries = new_table(entry_free),
        .machines = new_table(g_free),
    };
    return stacks;
}

void es_stacks_free(EsStacks *stacks)
{
    g_clear_pointer(&stacks->unwinder, es_unwinder_free);
    g_clear_pointer(&stacks->kernel, es_symbols_free);
    g_ptr_array_unref(stacks->layouts);
    g_hash_table_unref(stacks->processes);
    g_hash_table_unref(stacks->entries);
    g_hash_table_unref(stacks->machines);
    g_free(stacks);
}

gboolean es_stacks_describe(EsStacks *stacks, const EsInterpreter *interpreter,
                            struct es_layout *layouts, struct es_target *target, GError **error)
{
    const EsWalkerType *walker = es_walker_for(interpreter);
    gconstpointer layout = NULL;
    if (walker->layout_of && !(layout = walker->layout_of(interpreter->image, error)))
        return FALSE;
    guint index = 0;
    if (layout && !g_ptr_array_find(stacks->layouts, layout, &index)) {
        index = stacks->layouts->len;
        if (index == ES_MAX_LAYOUTS)
            return es_fail(error, "profile fewer at once", "too many kinds of interpreter");
        g_ptr_array_add(stacks->layouts, (gpointer)layout);
    }
    *target = walker->aim(stacks->source, interpreter);
    target->layout = index;
    if (layout && target->walker == ES_WALKER_CPYTHON)
        layouts[index] = ((const EsLayout *)layout)->walk;
    return TRUE;
}

EsSampled *es_stacks_process(EsStacks *stacks, guint64 id, enum es_walker_kind walker,
                             guint layout_index)
{
    EsSampled *process = g_hash_table_lookup(stacks->processes, &id);
    if (!process) {
        gconstpointer layout =
            es_walkers[walker].layout_of ? stacks->layouts->pdata[layout_index] : NULL;
        process = es_sampled_new(id, walker == ES_WALKER_CPYTHON ? layout : NULL,
                                 stacks->source->follower);
        process->pypy = walker == ES_WALKER_PYPY ? layout : NULL;
        g_hash_table_insert(stacks->processes, &process->id, process);
    }
    return process;
}

gboolean es_stacks_have_seen(const EsStacks *stacks, guint64 process_id)
{
    return g_hash_table_contains(stacks->processes, &process_id);
}

static void add_python_frames(GPtrArray *frames, EsSampled *process,
                              const struct es_stack_record *record, const EsStack *python)
{
    const struct es_walked_builtin *next = record->builtins, *end = next + record->builtin_count;
    for (guint i = 0; i < python->depth; i++) {
        const EsFrame *builtin =
            next < end && next->caller == i ? es_sampled_builtin(process, next++->id) : NULL;
        if (builtin)
            g_ptr_array_add(frames, (gpointer)builtin);
        g_ptr_array_add(frames, (gpointer)python->frames[i]);
    }
    if (!record->depth)
        g_ptr_array_add(frames, (gpointer)es_marker_frame(record->unseen ? "[not seen yet]"
                                                                         : "[no Python frame]"));
}

/* Sets the whole stack from its pieces, which are leaf first. `machine` and `unwound` may be NULL.
 */
static void join_frames(const EsStacks *stacks, Entry *entry, const struct es_stack_record *record,
                        const EsStack *python, const struct es_machine_record *machine,
                        const EsUnwound *unwound)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(record->depth + 1);
    if (record->preempted)
        g_ptr_array_add(frames, (gpointer)es_marker_frame("[waiting for a CPU]"));
    else if (machine && stacks->kernel)
        es_add_kernel_frames(frames, stacks->kernel, machine);
    if (!unwound || !stacks->sampling->native)
        add_python_frames(frames, g_hash_table_lookup(stacks->processes, &entry->process), record,
                          python);
    else if (!es_add_mixed_frames(frames, unwound, python->frames))
        entry->flaws |= 1ULL << ES_LOSS_NATIVE_CUT;
    if (record->cut)
        g_ptr_array_add(frames, (gpointer)es_marker_frame("[cut]"));
    g_autofree const EsFrame **root_first = g_new(const EsFrame *, frames->len);
    for (guint i = 0; i < frames->len; i++)
        root_first[i] = frames->pdata[frames->len - 1 - i];
    entry->stack = es_stack_copy(&(EsStack){root_first, frames->len});
}

static void mark_as_compiled(Entry *entry, const EsFrame **innermost)
{
    EsFrame frame = **innermost;
    frame.line = 0;
    frame.kind = ES_FRAME_JIT;
    *innermost = es_frame_intern_if_room(&frame);
    entry->opcode = es_constant(ES_JIT_CODE);
}

static void take_unwound(const EsUnwound *unwound, void *context)
{
    EsStacks *stacks = context;
    const struct es_stack_record *record = unwound->record;
    Entry *entry = g_hash_table_lookup(stacks->entries, &record->record.key);
    const EsFrame *python[ES_MAX_DEPTH];
    memcpy(python, entry->stack->frames, record->depth * sizeof(gpointer));
    es_stack_free(entry->stack);
    es_text_release(entry->opcode);
    if (record->jit == ES_JIT_MAYBE && es_runs_compiled(unwound))
        mark_as_compiled(entry, python);
    es_text_hold(entry->opcode);
    join_frames(stacks, entry, record, &(EsStack){python, record->depth}, unwound->machine,
                unwound);
    entry->is_unwinding = FALSE;
    es_stacks_process(stacks, record->record.process, record->record.walker, record->record.layout)
        ->unwinding--;
}

static Entry *name_stack(EsStacks *stacks, EsSampled *process, const struct es_stack_record *record,
                         const struct es_machine_record *machine)
{
    gsize length = strnlen(record->thread, sizeof record->thread);
    /* If a process rewrites its title, the kernel's name for its threads can show its arguments. */
    const char *blank = memchr(record->thread, ' ', length);
    if (blank && es_follower_hides_arguments(stacks->source->follower))
        length = blank - record->thread;
    const char *thread = es_intern_if_room(record->thread, length);
    EsNamedStack named;
    named.depth = record->depth;
    named.thread = thread ? thread : es_intern("");
    named.flaws = (guint64)record->cut << ES_LOSS_STACK_CUT;
    named.flaws |= (guint64)record->unseen << ES_LOSS_STACK_UNSEEN;
    es_walkers[record->record.walker].name(stacks->source, process, record, &named);
    const EsFrame **python = named.frames;
    Entry entry = {record->record.key, process->id,  record->context.tid,
                   named.thread,       named.opcode, .flaws = named.flaws};
    if (record->jit == ES_JIT_YES && record->depth)
        mark_as_compiled(&entry, python);
    if (machine && (stacks->sampling->native || record->jit == ES_JIT_MAYBE)) {
        if (!stacks->unwinder)
            stacks->unwinder = es_unwinder_new(take_unwound, stacks);
        entry.stack = es_stack_copy(&(EsStack){python, record->depth});
        entry.is_unwinding = TRUE;
        process->unwinding++;
        es_unwinder_add(stacks->unwinder, process->code_map, machine, record);
    } else {
        join_frames(stacks, &entry, record, &(EsStack){python, named.depth}, machine, NULL);
    }
    es_text_hold(entry.thread);
    es_text_hold(entry.opcode);
    return g_memdup2(&entry, sizeof entry);
}

int es_stacks_take_record(void *context, void *data, size_t size)
{
    EsStacks *stacks = context;
    const struct es_record *record = data;
    EsSampled *process = es_stacks_process(stacks, record->process, record->walker, record->layout);
    Entry *entry = g_hash_table_lookup(stacks->entries, &record->key);
    if (record->kind == ES_RECORD_CODE) {
        es_sampled_take_code(process, data);
    } else if (record->kind == ES_RECORD_BUILTIN) {
        es_sampled_take_builtin(process, data);
    } else if (entry) {
        entry->idle_rounds = 0;
    } else if (record->kind == ES_RECORD_MACHINE) {
        struct es_record *copy = g_memdup2(data, size);
        g_hash_table_replace(stacks->machines, &copy->key, copy);
    } else if (stacks->unwinder && es_unwinder_is_full(stacks->unwinder)) {
        /* Its counts will find no stack, and are then reported as lost. */
        g_hash_table_remove(stacks->machines, &record->key);
    } else {
        entry =
            name_stack(stacks, process, data, g_hash_table_lookup(stacks->machines, &record->key));
        g_hash_table_insert(stacks->entries, &entry->key, entry);
        g_hash_table_remove(stacks->machines, &record->key);
    }
    return 0;
}

guint es_stacks_name_event(EsStacks *stacks, const struct es_record *record,
                           struct es_event_stack stack, const struct es_walked_frame *walked,
                           const EsFrame **frames)
{
    static const char *const notes[] = {
        [ES_FRAMES_WALKED] = "[no Python frame]",
        [ES_FRAMES_CUT] = "[cut]",
        [ES_FRAMES_EARLY] = "[starting]",
        [ES_FRAMES_UNWALKED] = "[unknown]",
    };
    guint count = 0;
    if (!stack.depth || stack.outcome == ES_FRAMES_CUT)
        frames[count++] = es_marker_frame(notes[stack.outcome]);
    guint64 flaws = (guint64)(stack.outcome == ES_FRAMES_CUT) << ES_LOSS_STACK_CUT;
    for (guint i = stack.depth; i > 0; i--)
        frames[count++] = es_sampled_frame(
            es_stacks_process(stacks, record->process, record->walker, record->layout),
            &walked[i - 1], &flaws);
    for (EsLoss reason = 0; flaws && reason < ES_LOSS_COUNT; reason++)
        es_recording_lose(stacks->source->losses, reason, flaws >> reason & 1);
    es_recording_lose(stacks->source->losses, ES_LOSS_DETAILS, stack.outcome == ES_FRAMES_UNWALKED);
    return count;
}

void es_stacks_add_counts(EsStacks *stacks, guint64 key, const struct es_sample_counts *counts)
{
    Entry *entry = g_hash_table_lookup(stacks->entries, &key);
    if (!entry) {
        es_recording_lose(stacks->source->losses, ES_LOSS_BUFFER_FULL,
                          MAX(counts->samples + counts->waits, 1));
        return;
    }
    entry->samples += counts->samples;
    entry->waits += counts->waits;
    entry->ended_ns += counts->off_cpu_ns;
    entry->idle_rounds = 0;
}

void es_stacks_add_open_wait(EsStacks *stacks, guint64 key, guint64 so_far_ns)
{
    Entry *entry = g_hash_table_lookup(stacks->entries, &key);
    if (entry) {
        entry->open_ns = so_far_ns;
        entry->idle_rounds = 0;
    }
}

static void hand_over(const EsStacks *stacks, const Entry *entry, guint64 off_cpu_ns)
{
    const EsSampled *process = g_hash_table_lookup(stacks->processes, &entry->process);
    const char *thread = process ? es_sampled_thread_name(process, entry->tid) : NULL;
    EsSampledStack sampled = {
        .process = entry->process,
        .tid = entry->tid,
        .thread = thread ? thread : entry->thread,
        .opcode = entry->opcode,
        .stack = entry->stack,
        .samples = entry->samples,
        .cpu_ns = entry->samples * (ES_SECOND / stacks->sampling->frequency),
        .waits = entry->waits,
        .off_cpu_ns = off_cpu_ns,
    };
    if (!stacks->handle(&sampled, stacks->context))
        return;
    for (EsLoss reason = 0; reason < ES_LOSS_COUNT; reason++)
        if (entry->flaws >> reason & 1)
            es_recording_lose(stacks->source->losses, reason, entry->samples + entry->waits);
}

void es_stacks_add_early(EsStacks *stacks, guint64 process_id, guint64 samples)
{
    const EsFrame *marker = es_marker_frame("[starting]");
    hand_over(stacks,
              &(Entry){.process = process_id,
                       .tid = es_pid_of(process_id),
                       .thread = es_constant("MainThread"),
                       .opcode = es_intern(""),
                       .stack = &(EsStack){&marker, 1},
                       .samples = samples},
              0);
}

static gboolean report_entry(gpointer key, gpointer value, gpointer stacks)
{
    Entry *entry = value;
    if (entry->is_unwinding) {
        entry->open_ns = 0;
        return FALSE;
    }
    guint64 waited = MAX(entry->ended_ns + entry->open_ns, entry->reported_ns);
    if (entry->samples || entry->waits || waited > entry->reported_ns)
        hand_over(stacks, entry, waited - entry->reported_ns);
    entry->reported_ns = waited;
    entry->samples = entry->waits = entry->open_ns = 0;
    return ++entry->idle_rounds > ROUNDS_KEPT;
}

static gboolean is_orphan(gpointer key, gpointer machine, gpointer unused)
{
    /* A kept machine record has no more use for its `kind`, so that field counts its age. */
    return ++((struct es_record *)machine)->kind > ES_RECORD_MACHINE + ROUNDS_KEPT;
}

void es_stacks_end_round(EsStacks *stacks, EsAnnounced announced, gboolean last)
{
    if (last && stacks->unwinder)
        es_unwinder_finish(stacks->unwinder);
    g_hash_table_foreach_remove(stacks->entries, report_entry, stacks);
    g_hash_table_foreach_remove(stacks->machines, is_orphan, NULL);
    GHashTable *followed = es_follower_processes(stacks->source->follower);
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, stacks->processes);
    for (gpointer value; g_hash_table_iter_next(&processes, NULL, &value);) {
        EsSampled *process = value;
        es_sampled_end_round(process, announced);
        process->rounds_gone =
            g_hash_table_contains(followed, &process->id) ? 0 : process->rounds_gone + 1;
        if (process->rounds_gone > ROUNDS_KEPT && !process->unwinding)
            g_hash_table_iter_remove(&processes);
    }
}
