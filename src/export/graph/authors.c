#include "export/graph/authors.h"

#include <fnmatch.h>
#include <string.h>

#include "export/short_paths.h"
#include "recording/narrow.h"

/* These are glue in any binary, since a program or an extension may have the interpreter's code
 * linked in. The last few are how the C library starts a program or a thread. */
// clang-format off
static const char *const glue_anywhere[] = {
    "_PyEval_*", "PyEval_Eval*", "_TAIL_CALL_*", "*Py*_Vector[cC]all*", "*PyVectorcall_*",
    "*PyObject_Call*", "*Py*_FastCall*", "_PyObject_MakeTpCall*", "_Py_CheckFunctionResult*",
    "PyIter_Next*", "PyIter_Send*", "_PyGen_*Send*", "*PyRun_*", "Py_RunMain*", "Py_BytesMain*",
    "Py_Main*", "__libc_start_*", "start_thread", "*clone3", "__clone", "clone", NULL,
};

/* Another binary may have functions of these names that do real work. The last pattern is for the
 * functions that have no symbol, which in a stripped interpreter is most of the glue. */
static const char *const glue_in_interpreter[] = {
    "*vectorcall*", "cfunction_call*", "slot_tp_call*", "slot_tp_init*", "slot_tp_new*",
    "type_call*", "wrap*_call*", "call_function*", "do_call_core*", "function_code_fastcall*",
    "call_method*", "gen_send_ex*", "gen_iternext*", "builtin_exec*", "run_mod*",
    "run_eval_code_obj*", "pyrun_*", "pymain_*", "thread_run*", "t_bootstrap*",
    "pythread_wrapper*", "object_vacall*", "main", "_start", "*python*+0x*", NULL,
};
// clang-format on

struct EsAuthors {
    GPtrArray *globs;
    GHashTable *frames;
    GHashTable *verdicts; /* frame -> its EsAuthor */
    gboolean is_installed;
    gboolean is_string; /* the program was given with -c */
};

static gboolean matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static gboolean is_glue(const EsFrame *frame)
{
    const char *slash = strrchr(frame->image, '/'), *binary = slash ? slash + 1 : frame->image;
    gboolean is_interpreter =
        g_str_has_prefix(binary, "python") || g_str_has_prefix(binary, "libpython");
    return matches_any(glue_anywhere, frame->name) ||
           (is_interpreter && matches_any(glue_in_interpreter, frame->name));
}

static gboolean is_own_file(const EsAuthors *authors, const char *file)
{
    if (strcmp(file, "<string>") == 0)
        return authors->is_string;
    if (*file == '<')
        return !g_str_has_prefix(file, "<frozen ") && !strstr(file, "generated");
    return *file &&
           (es_path_in_packages(file) ? authors->is_installed : !es_path_in_standard(file));
}

static gboolean is_python(const EsFrame *frame)
{
    return frame->kind == ES_FRAME_PYTHON || (frame->kind == ES_FRAME_JIT && *frame->file);
}

static gboolean is_named(const EsAuthors *authors, const EsFrame *frame)
{
    return authors->globs->len &&
           es_frame_is_selected(frame, (const char *const *)authors->globs->pdata);
}

static EsAuthor judge(const EsAuthors *authors, const EsFrame *frame)
{
    if (is_named(authors, frame))
        return ES_AUTHOR_OWN;
    if (frame->kind == ES_FRAME_MARKER)
        return strcmp(frame->name, "[native frames cut]") == 0 ? ES_AUTHOR_LIBRARY : ES_AUTHOR_OWN;
    if (is_python(frame))
        return is_own_file(authors, frame->file) ? ES_AUTHOR_OWN : ES_AUTHOR_LIBRARY;
    return frame->kind == ES_FRAME_NATIVE && is_glue(frame) ? ES_AUTHOR_GLUE : ES_AUTHOR_LIBRARY;
}

EsAuthor es_author_of(EsAuthors *authors, const EsFrame *frame)
{
    gpointer verdict;
    if (!g_hash_table_lookup_extended(authors->verdicts, frame, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(judge(authors, frame));
        g_hash_table_insert(authors->verdicts, (gpointer)frame, verdict);
    }
    return GPOINTER_TO_INT(verdict);
}

static gboolean ran_with_dash_c(const EsRecording *recording)
{
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        if (g_regex_match_simple(" -[A-Za-z]*c ",
                                 ((const EsProcessInfo *)g_tree_node_value(at))->command, 0, 0))
            return TRUE;
    return FALSE;
}

/* An installed program still has a script in bin/ that starts it. */
static gboolean shows_own_code(gpointer data, gpointer same, gpointer context)
{
    const EsFrame *frame = data;
    gboolean is_launcher = strcmp(frame->name, "<module>") == 0 && strstr(frame->file, "bin/") &&
                           !g_str_has_suffix(frame->file, ".py");
    return is_python(frame) && judge(context, frame) == ES_AUTHOR_OWN && !is_launcher;
}

static gboolean is_of_package(gpointer frame, gpointer same, gpointer unused)
{
    return is_python(frame) && es_path_in_packages(((const EsFrame *)frame)->file);
}

static void add_globs(GPtrArray *globs, const json_t *list)
{
    for (gsize i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            g_ptr_array_add(globs, (char *)json_string_value(json_array_get(list, i)));
}

EsAuthors *es_authors_new(const EsRecording *recording, const EsView *view)
{
    EsAuthors *authors = g_new(EsAuthors, 1);
    *authors = (EsAuthors){g_ptr_array_new_null_terminated(1, NULL, TRUE),
                           es_recording_functions(recording), g_hash_table_new(NULL, NULL)};
    for (const char *const *glob = view->functions; glob && *glob; glob++)
        g_ptr_array_add(authors->globs, (char *)*glob);
    add_globs(authors->globs, json_object_get(recording->settings, "function"));
    const json_t *steps = json_object_get(recording->settings, ES_SETTING_NARROWED);
    for (gsize i = 0; i < json_array_size(steps); i++)
        add_globs(authors->globs, json_array_get(steps, i));
    authors->is_string = ran_with_dash_c(recording);
    authors->is_installed = !g_hash_table_find(authors->frames, shows_own_code, authors) &&
                            g_hash_table_find(authors->frames, is_of_package, NULL);
    return authors;
}

void es_authors_free(EsAuthors *authors)
{
    g_ptr_array_unref(authors->globs);
    g_hash_table_unref(authors->frames);
    g_hash_table_unref(authors->verdicts);
    g_free(authors);
}

GHashTable *es_authors_frames(const EsAuthors *authors)
{
    return authors->frames;
}

gboolean es_program_is_installed(const EsAuthors *authors)
{
    return authors->is_installed;
}
