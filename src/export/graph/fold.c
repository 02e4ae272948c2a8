#include "export/graph/fold.h"

#include <string.h>

#include "export/graph/authors.h"
#include "recording/settings.h"

typedef struct {
    EsAuthors *authors;
    EsAuthor first_folded;     /* this author and the later ones */
    const EsFrame *substitute; /* for the code of a stack that has no other */
    gboolean has_folded;
} Folding;

static void fold_stack(Folding *folding, const EsStack *stack, GPtrArray *kept)
{
    int first_gap = -1;
    gboolean has_code = FALSE;
    g_ptr_array_set_size(kept, 0);
    for (guint i = 0; i < stack->depth; i++) {
        const EsFrame *frame = stack->frames[i];
        if (es_author_of(folding->authors, frame) < folding->first_folded) {
            g_ptr_array_add(kept, (gpointer)frame);
            has_code |= frame->kind != ES_FRAME_MARKER;
        } else if (first_gap < 0) {
            first_gap = (int)kept->len;
        }
    }
    folding->has_folded |= first_gap >= 0;
    if (first_gap >= 0 && !has_code)
        g_ptr_array_insert(kept, first_gap, (gpointer)folding->substitute);
}

static EsTable *folded_table(Folding *folding, const EsTable *table)
{
    const EsSchema *schema = es_table_schema(table);
    guint frames = es_column_of_kind(schema, ES_COLUMN_STACK);
    EsTable *folded = es_table_new(schema);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; r < rows->len; r++) {
        EsCell row[ES_MAX_COLUMNS] = {{0}};
        for (guint c = 0; schema->columns[c].name; c++)
            row[c] = ((const EsCell *)rows->pdata[r])[c];
        fold_stack(folding, row[frames].stack, kept);
        EsStack stack = {(const EsFrame *const *)kept->pdata, kept->len};
        row[frames].stack = &stack;
        es_table_add(folded, row);
    }
    return folded;
}

static gboolean has_native_frames(const EsTable *table)
{
    guint frames = es_column_of_kind(es_table_schema(table), ES_COLUMN_STACK);
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; frames && r < rows->len; r++) {
        const EsStack *stack = ((const EsCell *)rows->pdata[r])[frames].stack;
        for (guint i = 0; i < stack->depth; i++)
            if (stack->frames[i]->kind == ES_FRAME_NATIVE)
                return TRUE;
    }
    return FALSE;
}

static gboolean has_work(const EsRecording *recording, const EsView *view)
{
    for (guint t = 0; t < recording->tables->len && !view->own && !view->glue; t++)
        if (has_native_frames(recording->tables->pdata[t]))
            return TRUE;
    return view->own && recording->tables->len;
}

void es_recording_fold(EsRecording *recording, const EsView *view)
{
    if (recording->compared || !has_work(recording, view))
        return;
    g_autoptr(EsAuthors) authors = es_authors_new(recording, view);
    Folding folding = {authors, view->own ? ES_AUTHOR_LIBRARY : ES_AUTHOR_GLUE,
                       es_marker_frame(view->own ? "[no own code]" : "[interpreter]")};
    for (guint t = 0; t < recording->tables->len; t++) {
        EsTable *table = recording->tables->pdata[t];
        if (es_has_stacks(es_table_schema(table))) {
            recording->tables->pdata[t] = folded_table(&folding, table);
            es_table_free(table);
        }
    }
    const char *what = !view->own                         ? "glue"
                       : es_program_is_installed(authors) ? "standard"
                                                          : "libraries";
    if (view->own && recording->contents->presenter->fold) {
        recording->contents->presenter->fold(recording, authors);
        folding.has_folded = TRUE;
    }
    if (folding.has_folded)
        json_object_set_new(recording->settings, ES_SETTING_FOLDED, json_string(what));
}

const char *es_folding_text(const EsRecording *recording)
{
    const char *what = json_string_value(json_object_get(recording->settings, ES_SETTING_FOLDED));
    if (!what)
        return NULL;
    if (strcmp(what, "glue") == 0)
        return "The interpreter's glue is folded into its callers; --glue shows it.";
    if (strcmp(what, "standard") == 0)
        return "All the code is installed, so every package counts as your own; "
               "-f 'PACKAGE/*:*' names yours.";
    if (!recording->contents->presenter->fold)
        return "Libraries are folded into the code that called them.";
    return es_column_named(recording->contents->schemas[0], "self_ns")
               ? "Libraries are folded into their callers, but for functions whose time cannot be "
                 "split among those."
               : "Libraries are left out, but for functions that call your code for several "
                 "callers, or whose callers are not all known.";
}

json_t *es_describe_folds(const EsRecording *recording, const EsView *view)
{
    json_t *folds = json_array();
    if (recording->compared || !es_contents_have(recording->contents, es_has_stacks))
        return folds;
    g_autoptr(EsAuthors) authors = es_authors_new(recording, view);
    g_autoptr(GList) frames = g_list_sort(g_hash_table_get_keys(es_authors_frames(authors)),
                                          (GCompareFunc)es_frame_compare);
    const EsFrame *latest = NULL;
    for (const GList *at = frames; at; at = at->next) {
        const EsFrame *frame = at->data;
        EsAuthor author = es_author_of(authors, frame);
        if (author == ES_AUTHOR_OWN ||
            (latest && latest->name == frame->name && latest->file == frame->file &&
             latest->image == frame->image))
            continue;
        latest = frame;
        json_array_append_new(folds, json_pack("[ssss]", frame->name, frame->file, frame->image,
                                               author == ES_AUTHOR_GLUE ? "glue" : "library"));
    }
    return folds;
}
