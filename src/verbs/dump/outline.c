/* Tasks form a graph, since several can await one. In the tree, a task stands under the first of
 * its waiters, and the others name it in a note. Tasks are grouped only with their siblings, and
 * what the members of a group await is grouped in turn. */
#include "verbs/dump/outline.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "verbs/dump/dump.h"

enum {
    MOST_NAMES = 8,
    MOST_DEPTH = 16, /* beyond this, a task says in a note what awaits it */
};

typedef struct Member Member;
struct Member {
    const EsCell *row;
    guint64 mark;
    GPtrArray *awaited; /* NULL if it awaits no task */
    gboolean is_awaited, is_placed;
    const Member *parent;
};

typedef struct {
    GPtrArray *members;
    guint depth;
    gboolean names_parents; /* its place in the tree does not say which task awaits which */
} Group;

typedef struct {
    EsSection *section;
    const char *label;        /* the name of the variable */
    GHashTable *thread_names; /* by tid, in this process */
    GPtrArray *pending;       /* the groups that are still to be shown, the next one last */
} Builder;

static const char *text_of(const Member *member, guint column)
{
    return member->row[column].text;
}

static gboolean is_of_threads(const Builder *builder)
{
    return builder->section->schema == &es_dump_threads_schema;
}

/* Words */

static void add_name(const Builder *builder, GString *text, const Member *member)
{
    g_string_append(text, *text_of(member, ES_DUMP_NAME) ? text_of(member, ES_DUMP_NAME) : "''");
    if (is_of_threads(builder))
        g_string_append_printf(text, " (%" G_GUINT64_FORMAT ")", member->row[ES_DUMP_TID].number);
}

static void add_details(const Builder *builder, GString *text, const Member *member,
                        gboolean names_parent)
{
    add_name(builder, text, member);
    if (*text_of(member, ES_DUMP_LABEL))
        g_string_append_printf(text, " [%s=%s]", builder->label, text_of(member, ES_DUMP_LABEL));
    if (names_parent && member->parent)
        add_name(builder, g_string_append(text, " <- "), member->parent);
}

/* The first few, as in "A, B and 3 more". */
static char *list_members(const Builder *builder, const GPtrArray *members, gboolean names_parents)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(members->len, MOST_NAMES); i++)
        add_details(builder, g_string_append(text, i ? ", " : ""), members->pdata[i],
                    names_parents);
    if (members->len > MOST_NAMES)
        g_string_append_printf(text, " and %s more", es_show_count(members->len - MOST_NAMES).text);
    return g_string_free(text, FALSE);
}

static char *heading_of(const Builder *builder, const Group *group)
{
    const Member *first = group->members->pdata[0];
    const EsSchema *schema = builder->section->schema;
    g_autofree char *who =
        group->members->len > 1
            ? es_text_counted(group->members->len, schema->columns[schema->rank].total)
            : list_members(builder, group->members, group->names_parents);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %s", who, text_of(first, ES_DUMP_STATE));
    if (first->mark)
        g_string_append(text, is_of_threads(builder) ? ", holds the GIL" : ", in a cycle");
    guint64 tid = first->row[ES_DUMP_TID].number;
    if (!is_of_threads(builder) &&
        (!first->parent || first->parent->row[ES_DUMP_TID].number != tid)) {
        const char *thread = g_hash_table_lookup(builder->thread_names, GSIZE_TO_POINTER(tid));
        if (tid)
            g_string_append_printf(text, ", on %s (%" G_GUINT64_FORMAT ")",
                                   thread ? thread : "thread", tid);
        else
            g_string_append(text, ", on no thread");
    }
    return g_string_free(text, FALSE);
}

/* Whoever asks for labels is looking for one of them, so none is left out. */
static void name_members(const Builder *builder, const Group *group, GPtrArray *notes)
{
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    for (guint i = 0; i < group->members->len; i++) {
        Member *member = group->members->pdata[i];
        if (!*text_of(member, ES_DUMP_LABEL)) {
            g_ptr_array_add(plain, member);
            continue;
        }
        GString *text = g_string_new(NULL);
        add_details(builder, text, member, group->names_parents);
        g_ptr_array_add(notes, g_string_free(text, FALSE));
    }
    if (plain->len)
        g_ptr_array_add(notes, list_members(builder, plain, group->names_parents));
}

/* Groups */

static int compare_members(gconstpointer a, gconstpointer b)
{
    const Member *x = *(Member *const *)a, *y = *(Member *const *)b;
    int order = (strcmp(text_of(y, ES_DUMP_STATE), "running") == 0) -
                (strcmp(text_of(x, ES_DUMP_STATE), "running") == 0);
    guint64 p = x->row[ES_DUMP_TID].number, q = y->row[ES_DUMP_TID].number;
    order = order ? order : (p > q) - (p < q);
    order = order ? order : strverscmp(text_of(x, ES_DUMP_NAME), text_of(y, ES_DUMP_NAME));
    p = x->row[ES_DUMP_ID].number, q = y->row[ES_DUMP_ID].number;
    return order ? order : (p > q) - (p < q);
}

static guint member_hash(gconstpointer member)
{
    return es_stack_hash(((const Member *)member)->row[ES_DUMP_FRAMES].stack);
}

static gboolean are_alike(gconstpointer a, gconstpointer b)
{
    const Member *x = a, *y = b;
    return text_of(x, ES_DUMP_STATE) == text_of(y, ES_DUMP_STATE) && !x->mark == !y->mark &&
           es_stack_compare(x->row[ES_DUMP_FRAMES].stack, y->row[ES_DUMP_FRAMES].stack) == 0;
}

static gboolean are_alike_on_one_thread(gconstpointer a, gconstpointer b)
{
    const Member *x = a, *y = b;
    return x->row[ES_DUMP_TID].number == y->row[ES_DUMP_TID].number && are_alike(a, b);
}

static void push_groups(Builder *builder, GPtrArray *siblings, guint depth, gboolean names_parents)
{
    g_autoptr(GHashTable) by_member =
        g_hash_table_new(member_hash, is_of_threads(builder) ? are_alike : are_alike_on_one_thread);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    g_ptr_array_sort(siblings, compare_members);
    for (guint i = 0; i < siblings->len; i++) {
        Group *group = g_hash_table_lookup(by_member, siblings->pdata[i]);
        if (!group) {
            group = g_memdup2(&(Group){g_ptr_array_new(), depth, names_parents}, sizeof *group);
            g_hash_table_insert(by_member, siblings->pdata[i], group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->members, siblings->pdata[i]);
    }
    for (guint i = groups->len; i--;)
        g_ptr_array_add(builder->pending, groups->pdata[i]);
}

static void push_awaited(Builder *builder, const Group *group, GPtrArray *notes)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    g_autoptr(GPtrArray) elsewhere = g_ptr_array_new();
    g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < group->members->len; i++) {
        const Member *member = group->members->pdata[i];
        for (guint a = 0; member->awaited && a < member->awaited->len; a++) {
            Member *awaited = member->awaited->pdata[a];
            if (!awaited->is_placed) {
                awaited->is_placed = TRUE;
                awaited->parent = member;
                g_ptr_array_add(children, awaited);
            } else if (g_hash_table_add(noted, awaited)) {
                g_ptr_array_add(elsewhere, awaited);
            }
        }
    }
    g_ptr_array_sort(elsewhere, compare_members);
    g_autofree char *names = list_members(builder, elsewhere, FALSE);
    if (elsewhere->len)
        g_ptr_array_add(notes, g_strconcat("awaited, and shown elsewhere: ", names, NULL));
    push_groups(builder, children, MIN(group->depth + 1, MOST_DEPTH),
                group->members->len > 1 || group->depth == MOST_DEPTH);
}

static void add_trees(Builder *builder, GPtrArray *roots)
{
    for (guint i = 0; i < roots->len; i++)
        ((Member *)roots->pdata[i])->is_placed = TRUE;
    push_groups(builder, roots, 0, FALSE);
    while (builder->pending->len) {
        g_autofree Group *group =
            g_ptr_array_steal_index(builder->pending, builder->pending->len - 1);
        const Member *first = group->members->pdata[0];
        EsBlock block = {group->depth, heading_of(builder, group),
                         g_ptr_array_new_with_free_func(g_free), first->row[ES_DUMP_FRAMES].stack};
        if (group->members->len > 1)
            name_members(builder, group, block.notes);
        push_awaited(builder, group, block.notes);
        g_ptr_array_add(builder->section->blocks, g_memdup2(&block, sizeof block));
        g_ptr_array_unref(group->members);
    }
}

/* Sections */

static void link_tasks(const GPtrArray *members, const GPtrArray *awaits)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < members->len; i++) {
        Member *member = members->pdata[i];
        g_hash_table_insert(by_id, (gpointer)&member->row[ES_DUMP_ID].number, member);
    }
    for (guint i = 0; awaits && i < awaits->len; i++) {
        const EsCell *row = awaits->pdata[i];
        Member *waiter = g_hash_table_lookup(by_id, &row[ES_AWAIT_WAITER].number);
        Member *awaited = g_hash_table_lookup(by_id, &row[ES_AWAIT_AWAITED].number);
        if (!waiter || !awaited)
            continue;
        if (!waiter->awaited)
            waiter->awaited = g_ptr_array_new();
        g_ptr_array_add(waiter->awaited, awaited);
        awaited->is_awaited = TRUE;
    }
}

static void warn_of_cycles(const Builder *builder, const GPtrArray *members)
{
    g_autoptr(GHashTable) by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) cycles = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < members->len; i++) {
        Member *member = members->pdata[i];
        GPtrArray *cycle = g_hash_table_lookup(by_number, &member->mark);
        if (member->mark && !cycle) {
            g_hash_table_insert(by_number, &member->mark, cycle = g_ptr_array_new());
            g_ptr_array_add(cycles, cycle);
        }
        if (cycle)
            g_ptr_array_add(cycle, member);
    }
    for (guint i = 0; i < cycles->len; i++) {
        const GPtrArray *cycle = cycles->pdata[i];
        g_autofree char *names = list_members(builder, cycle, FALSE);
        g_ptr_array_add(builder->section->warnings,
                        g_strdup_printf("A cycle: %s %s.", names,
                                        cycle->len > 1 ? "await each other" : "awaits itself"));
    }
}

static void member_free(gpointer member)
{
    g_clear_pointer(&((Member *)member)->awaited, g_ptr_array_unref);
    g_free(member);
}

static void fill_section(Builder *builder, const GPtrArray *rows, const GPtrArray *awaits)
{
    const EsSchema *schema = builder->section->schema;
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(member_free);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        Member member = {row, schema == &es_dump_greenlets_schema ? 0 : row[ES_DUMP_MARK].number};
        g_ptr_array_add(members, g_memdup2(&member, sizeof member));
        if (is_of_threads(builder))
            g_hash_table_insert(builder->thread_names, GSIZE_TO_POINTER(row[ES_DUMP_TID].number),
                                (char *)row[ES_DUMP_NAME].text);
    }
    g_ptr_array_sort(members, compare_members);
    if (schema == &es_dump_tasks_schema) {
        link_tasks(members, awaits);
        warn_of_cycles(builder, members);
    }
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++)
        if (!((Member *)members->pdata[i])->is_awaited)
            g_ptr_array_add(roots, members->pdata[i]);
    add_trees(builder, roots);
    /* What is left hangs from cycles that nothing else awaits. Those come first, so that a task is
     * at the top only if it has to be. */
    for (guint i = 0; i < 2 * members->len; i++) {
        Member *member = members->pdata[i % members->len];
        if (member->is_placed || (!member->mark && i < members->len))
            continue;
        g_ptr_array_set_size(roots, 0);
        g_ptr_array_add(roots, member);
        add_trees(builder, roots);
    }
}

static void block_free(gpointer data)
{
    EsBlock *block = data;
    g_free(block->heading);
    g_ptr_array_unref(block->notes);
    g_free(block);
}

static void section_free(gpointer data)
{
    EsSection *section = data;
    g_ptr_array_unref(section->warnings);
    g_ptr_array_unref(section->blocks);
    g_free(section);
}

/* &the id of a process -> its rows */
static GHashTable *rows_by_process(const EsRecording *recording, const EsSchema *schema)
{
    GHashTable *by_process =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, schema));
    for (guint i = 0; i < rows->len; i++) {
        EsCell *row = rows->pdata[i];
        GPtrArray *own = g_hash_table_lookup(by_process, &row[ES_PROCESS_COLUMN].number);
        if (!own)
            g_hash_table_insert(by_process, &row[ES_PROCESS_COLUMN].number,
                                own = g_ptr_array_new());
        g_ptr_array_add(own, row);
    }
    return by_process;
}

static guint source_hash(gconstpointer data)
{
    const EsCell *row = data;
    return g_direct_hash(row[ES_DUMP_SOURCE_FILE].text) + 31 * row[ES_DUMP_SOURCE_LINE].number +
           row[ES_PROCESS_COLUMN].number;
}

static gboolean source_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, ES_DUMP_SOURCE_TEXT * sizeof(EsCell)) == 0;
}

EsOutline *es_outline_new(const EsRecording *recording)
{
    static const EsSchema *const schemas[] = {&es_dump_threads_schema, &es_dump_tasks_schema,
                                              &es_dump_greenlets_schema};
    EsOutline outline = {g_ptr_array_new_with_free_func(section_free),
                         g_hash_table_new(source_hash, source_equal)};
    const GPtrArray *lines = es_table_rows(es_recording_table(recording, &es_dump_source_schema));
    for (guint i = 0; i < lines->len; i++)
        g_hash_table_add(outline.source, lines->pdata[i]);

    g_autoptr(GPtrArray) tables =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (gsize s = 0; s < G_N_ELEMENTS(schemas); s++)
        g_ptr_array_add(tables, rows_by_process(recording, schemas[s]));
    g_autoptr(GHashTable) awaits = rows_by_process(recording, &es_dump_awaits_schema);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    const char *label = json_string_value(json_object_get(recording->settings, "label"));
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at)) {
        const EsProcessInfo *process = g_tree_node_value(at);
        g_autoptr(GHashTable) thread_names = g_hash_table_new(NULL, NULL);
        for (gsize s = 0; s < G_N_ELEMENTS(schemas); s++) {
            const GPtrArray *rows = g_hash_table_lookup(tables->pdata[s], &process->id);
            if (!rows)
                continue;
            EsSection section = {process, schemas[s], rows->len,
                                 g_ptr_array_new_with_free_func(g_free),
                                 g_ptr_array_new_with_free_func(block_free)};
            fill_section(&(Builder){&section, label ? label : "label", thread_names, pending}, rows,
                         g_hash_table_lookup(awaits, &process->id));
            g_ptr_array_add(outline.sections, g_memdup2(&section, sizeof section));
        }
    }
    return g_memdup2(&outline, sizeof outline);
}

void es_outline_free(EsOutline *outline)
{
    g_ptr_array_unref(outline->sections);
    g_hash_table_unref(outline->source);
    g_free(outline);
}

char *es_outline_source(const EsOutline *outline, const EsSection *section, const EsFrame *frame)
{
    EsCell key[] = {[ES_PROCESS_COLUMN].number = section->process->id,
                    [ES_DUMP_SOURCE_FILE].text = frame->file,
                    [ES_DUMP_SOURCE_LINE].number = frame->line};
    const EsCell *row = g_hash_table_lookup(outline->source, key);
    if (!row)
        return g_strdup("");
    return g_strconcat(row[ES_DUMP_SOURCE_CHANGED].number ? "[file changed since the start] " : "",
                       row[ES_DUMP_SOURCE_TEXT].text, NULL);
}
