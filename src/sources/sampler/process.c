#include "sources/sampler/process.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/pool.h"
#include "sources/sampler/peek.h"
#include "target/cpython/builtins.h"
#include "target/cpython/lines.h"
#include "target/cpython/thread_name.h"
#include "target/process/proc.h"

enum {
    IDLE_ROUNDS = 60,
    MAX_CODES = 1 << 19,
    MAX_PLACES = 1 << 16,
    /* One huge table of lines can be shared by any number of code objects and frames, so both
     * keeping and searching are limited. Beyond these limits, frames have no line. */
    MAX_TABLE_BYTES = 256 << 20,  /* kept, for all processes */
    MAX_SEARCHED_BYTES = 1 << 30, /* in a round */
};

static gsize table_bytes; /* of the tables of lines that all processes keep */

/* A code object; or a built-in function, which has only a `frame`, and none if it has no name. */
typedef struct {
    guint64 id;
    EsCode code;
    guint used_in_round;
    const EsFrame *frame;
} KnownCode;

/* The frame for a position in some code. It is kept because finding a line takes a pass over the
 * code's table of lines, and most stacks of a large program are new but made of known places. */
typedef struct {
    guint64 code;
    gint32 position;
    const EsFrame *frame;
} Place;

typedef struct {
    const char *name;
    guint read_in_round;
    gboolean is_started; /* it was read with a root frame of the threading module */
} ThreadName;

static gsize table_size(const EsCode *code)
{
    return code->lines ? g_bytes_get_size(code->lines) : 0;
}

static void keep_code(EsCode *code)
{
    es_text_hold(code->name);
    es_text_hold(code->file);
    if (table_bytes + table_size(code) > MAX_TABLE_BYTES)
        g_clear_pointer(&code->lines, g_bytes_unref);
    table_bytes += table_size(code);
}

static void known_free(gpointer data)
{
    KnownCode *known = data;
    table_bytes -= table_size(&known->code);
    g_bytes_unref(known->code.lines);
    es_text_release(known->code.name);
    es_text_release(known->code.file);
    es_frame_release(known->frame);
    g_free(known);
}

static guint place_hash(gconstpointer place)
{
    return (guint)((const Place *)place)->code + (guint)((const Place *)place)->position;
}

static gboolean place_equal(gconstpointer a, gconstpointer b)
{
    const Place *one = a, *other = b;
    return one->code == other->code && one->position == other->position;
}

static void place_free(gpointer place)
{
    es_frame_release(((Place *)place)->frame);
    g_free(place);
}

static void thread_name_free(gpointer known)
{
    es_text_release(((ThreadName *)known)->name);
    g_free(known);
}

gboolean es_sampled_is_there(const EsSampled *process)
{
    return es_follower_is_current(process->follower,
                                  &(EsProcess){.id = process->id, .pid = es_pid_of(process->id)});
}

static gboolean is_still_there(void *process)
{
    return es_sampled_is_there(process);
}

EsSampled *es_sampled_new(guint64 id, const EsLayout *layout, const EsFollower *follower)
{
    EsSampled *process = g_new(EsSampled, 1);
    *process = (EsSampled){
        .id = id,
        .layout = layout,
        .follower = follower,
        .code_map = es_code_map_new(es_pid_of(id), is_still_there, process),
        .codes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, known_free),
        .places = g_hash_table_new_full(place_hash, place_equal, place_free, NULL),
        .thread_names = g_hash_table_new_full(NULL, NULL, NULL, thread_name_free),
    };
    return process;
}

void es_sampled_free(EsSampled *process)
{
    es_code_map_free(process->code_map);
    g_hash_table_unref(process->codes);
    g_hash_table_unref(process->places);
    g_hash_table_unref(process->thread_names);
    g_free(process);
}

gboolean es_sampled_open(const EsSampled *process, EsWalker *walker)
{
    int memory = es_proc_open_memory(es_pid_of(process->id), O_RDONLY, NULL);
    EsMemoryReader reader = es_memory_read;
    if (memory < 0 && (errno == EACCES || errno == EPERM)) {
        memory = es_peek_open(es_pid_of(process->id));
        reader = es_peek_read;
    }
    *walker = (EsWalker){{.salt = process->id}, process->layout, reader, memory};
    if (memory >= 0 && es_sampled_is_there(process))
        return TRUE;
    if (memory >= 0)
        close(memory);
    return FALSE;
}

/* NULL if there is no room. */
static KnownCode *remember(EsSampled *process, guint64 id)
{
    if (g_hash_table_size(process->codes) >= MAX_CODES)
        return NULL;
    KnownCode *known = g_new(KnownCode, 1);
    *known = (KnownCode){id, .used_in_round = process->round};
    g_hash_table_replace(process->codes, &known->id, known);
    return known;
}

static const char *decode_part(const struct es_span *part, const guint8 *data, gboolean *cut)
{
    *cut |= part->size == ES_CODE_TEXT_BYTES;
    if (part->width == ES_WIDTH_UTF8)
        return es_intern_if_room((const char *)data, part->size);
    return part->width ? es_text_decode(data, part->size, part->width) : NULL;
}

static void rename_code(EsCode *code, const struct es_code_record *record)
{
    const char *texts[ES_FUNCTION_TEXTS];
    const guint8 *data = record->data;
    for (int i = 0; i < ES_CODE_PARTS; data += record->parts[i++].size)
        if (i >= ES_CODE_FUNCTION)
            texts[i - ES_CODE_FUNCTION] = decode_part(&record->parts[i], data, &(gboolean){FALSE});
    es_code_rename(code, texts);
}

/* What cannot be read is left as it was in `known`. */
static void read_pypy_code(EsSampled *process, EsPyPyWalker *walker, KnownCode *known)
{
    EsPyPyCode found;
    if (es_pypy_walker_read_code(walker, known->id, &process->searched_slots, &found))
        known->code = (EsCode){found.name, found.file, found.first_line, .name_cut = found.is_cut};
}

/* Unlike the BPF program, we can wait for a page to come in, and have room for anything. */
static void complete_code(EsSampled *process, const struct es_code_record *record, KnownCode *known)
{
    EsWalker walker;
    if (!es_sampled_open(process, &walker))
        return;
    if (process->pypy) {
        walker.walk.runtime = record->address;
        read_pypy_code(process,
                       &(EsPyPyWalker){walker.walk, process->pypy, walker.read, walker.source},
                       known);
    } else if (es_walker_revisit(&walker, record->address, record->header)) {
        es_walker_read_code(&walker, &known->code);
    }
    close(walker.source);
}

void es_sampled_take_code(EsSampled *process, const struct es_code_record *record)
{
    const struct es_span *parts = record->parts;
    const guint8 *file = record->data + parts[ES_CODE_NAME].size;
    KnownCode *known = remember(process, record->record.key);
    if (!known)
        return;
    EsCode *code = &known->code;
    code->name = decode_part(&parts[ES_CODE_NAME], record->data, &code->name_cut);
    code->file = decode_part(&parts[ES_CODE_FILE], file, &code->name_cut);
    code->name_cut &= record->incomplete;
    code->first_line = record->first_line;
    if (parts[ES_CODE_LINES].width)
        code->lines = g_bytes_new(file + parts[ES_CODE_FILE].size, parts[ES_CODE_LINES].size);

    if (record->incomplete)
        complete_code(process, record, known);
    rename_code(code, record);
    keep_code(code);
}

void es_sampled_read_code(EsWalker *walker, void *context)
{
    EsSampled *process = context;
    guint64 id = walker->walk.code_id;
    KnownCode *known = g_hash_table_contains(process->codes, &id) ? NULL : remember(process, id);
    if (known) {
        es_walker_read_code(walker, &known->code);
        es_walker_rename_code(walker, &known->code);
        keep_code(&known->code);
    }
}

void es_sampled_read_pypy_code(EsSampled *process, EsPyPyWalker *walker, guint64 key)
{
    KnownCode *known = g_hash_table_contains(process->codes, &key) ? NULL : remember(process, key);
    if (known) {
        read_pypy_code(process, walker, known);
        keep_code(&known->code);
    }
}

static const EsFrame *name_frame(EsSampled *process, const EsCode *code, gint32 position)
{
    const char *none = es_intern("");
    EsFrame frame = {
        .name = code->name ? code->name : es_constant("<unknown function>"),
        .file = code->file ? code->file : none,
        .image = none,
        .first_line = code->first_line,
        .kind = ES_FRAME_PYTHON,
    };
    gsize size;
    const guint8 *table = code->lines ? g_bytes_get_data(code->lines, &size) : NULL;
    process->searched_bytes += table_size(code);
    if (code->lines && process->searched_bytes <= MAX_SEARCHED_BYTES)
        frame.line = es_line_at(process->layout->walk.line_format, table ? table : (guint8 *)"",
                                size, code->first_line, position);
    return es_frame_intern_if_room(&frame);
}

const EsFrame *es_sampled_frame(EsSampled *process, const struct es_walked_frame *walked,
                                guint64 *flaws)
{
    Place place = {walked->code, walked->position};
    const Place *met = g_hash_table_lookup(process->places, &place);
    if (met)
        return met->frame;
    KnownCode *known = g_hash_table_lookup(process->codes, &walked->code), passing = {0};
    if (!known && !(known = remember(process, walked->code)))
        known = &passing;
    known->used_in_round = process->round;
    place.frame = name_frame(process, &known->code, walked->position);
    guint64 own_flaws = (guint64)(!known->code.name || !known->code.file) << ES_LOSS_UNNAMED |
                        (guint64)known->code.name_cut << ES_LOSS_NAME_CUT;
    *flaws |= own_flaws;
    /* A frame that lacks something may turn out better the next time. */
    if (!own_flaws && place.frame->line && g_hash_table_size(process->places) < MAX_PLACES) {
        es_frame_hold(place.frame);
        g_hash_table_add(process->places, g_memdup2(&place, sizeof place));
    }
    return place.frame;
}

void es_sampled_read_builtin(EsWalker *walker, guint64 id, const struct es_builtin *found,
                             void *process)
{
    const char *name = es_builtin_name(walker, found);
    KnownCode *known = remember(process, id);
    if (known && name)
        known->frame = es_frame_hold(es_frame_intern_if_room(
            &(EsFrame){name, es_constant("<built-in>"), es_intern(""), .kind = ES_FRAME_BUILTIN}));
}

void es_sampled_take_builtin(EsSampled *process, const struct es_builtin_record *record)
{
    EsWalker walker;
    if (!es_sampled_open(process, &walker))
        return;
    es_sampled_read_builtin(&walker, record->record.key, &record->found, process);
    close(walker.source);
}

const EsFrame *es_sampled_builtin(EsSampled *process, guint64 id)
{
    KnownCode *known = g_hash_table_lookup(process->codes, &id);
    if (!known)
        return NULL;
    known->used_in_round = process->round;
    return known->frame;
}

static const char *read_thread_name(const EsSampled *process, const struct es_stack_record *record,
                                    gboolean is_started)
{
    EsWalker walker;
    if (!es_sampled_open(process, &walker))
        return NULL;
    walker.walk.runtime = record->runtime;
    walker.walk.thread_pointer = record->thread_pointer;
    const char *name = es_thread_name(&walker, is_started ? record->root_frame : 0);
    close(walker.source);
    /* Once the thread has ended, the frame may be another's. */
    return es_proc_thread_state(es_pid_of(process->id), record->context.tid) ? name : NULL;
}

void es_sampled_meet_thread(EsSampled *process, const struct es_stack_record *record,
                            const EsFrame *root)
{
    gpointer tid = GUINT_TO_POINTER(record->context.tid);
    ThreadName *known = g_hash_table_lookup(process->thread_names, tid);
    gboolean is_started = g_str_has_suffix(root->name, "_bootstrap");
    if ((!is_started && record->context.tid == es_pid_of(process->id)) ||
        (known && known->read_in_round == process->round &&
         (known->name || known->is_started || !is_started)))
        return;
    if (!known)
        g_hash_table_insert(process->thread_names, tid, known = g_new0(ThreadName, 1));
    const char *name = read_thread_name(process, record, is_started);
    es_text_release(known->name);
    *known = (ThreadName){es_text_hold(name ? name : known->name), process->round, is_started};
}

const char *es_sampled_thread_name(const EsSampled *process, guint tid)
{
    const ThreadName *known = g_hash_table_lookup(process->thread_names, GUINT_TO_POINTER(tid));
    if (known && known->name)
        return known->name;
    return tid == es_pid_of(process->id) ? es_constant("MainThread") : NULL;
}

static gboolean is_thread_gone(gpointer tid, gpointer name, gpointer context)
{
    const EsSampled *process = context;
    guint idle = process->round - ((ThreadName *)name)->read_in_round;
    return idle % 4 == 3 && !es_proc_thread_state(es_pid_of(process->id), GPOINTER_TO_UINT(tid));
}

void es_sampled_end_round(EsSampled *process, EsAnnounced announced)
{
    g_hash_table_foreach_remove(process->thread_names, is_thread_gone, process);
    process->round++;
    process->searched_bytes = process->searched_slots = 0;
    /* Idle code is deleted from the BPF map two rounds before it is forgotten here, so that no
     * stack that is on its way refers to forgotten code. */
    guint phase = process->round % IDLE_ROUNDS;
    if (phase == IDLE_ROUNDS / 2) /* so that code which is still in use is marked as such in time */
        g_hash_table_remove_all(process->places);
    if (process->round < IDLE_ROUNDS || (phase != 0 && phase != 2))
        return;
    GHashTableIter codes;
    g_hash_table_iter_init(&codes, process->codes);
    for (gpointer value; g_hash_table_iter_next(&codes, NULL, &value);) {
        KnownCode *known = value;
        if (process->round - known->used_in_round < IDLE_ROUNDS + phase)
            continue;
        if (phase)
            g_hash_table_iter_remove(&codes);
        else
            bpf_map_delete_elem(announced.known_codes, &known->id);
    }
    if (!phase)
        __atomic_add_fetch(announced.forgettings, 1, __ATOMIC_SEQ_CST);
}
