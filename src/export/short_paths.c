#include "export/short_paths.h"

#include <limits.h>
#include <string.h>

struct EsShortPaths {
    GHashTable *files;
    GHashTable *folders; /* that hold a file of the program -> whether it is a package */
    GHashTable *owners;  /* a short path -> the one file that has it, or NULL if several do */
};

const char *es_path_in_packages(const char *path)
{
    const char *packages = g_strrstr(path, "-packages/");
    if (packages && packages - path > 4 &&
        (strncmp(packages - 5, "/site", 5) == 0 || strncmp(packages - 5, "/dist", 5) == 0))
        return packages + strlen("-packages/");
    return NULL;
}

const char *es_path_in_standard(const char *path)
{
    const char *standard = g_strrstr(path, "/lib/python3.");
    standard = standard ? standard : g_strrstr(path, "/lib64/python3.");
    const char *slash = standard ? strchr(strchr(standard, '.'), '/') : NULL;
    return slash ? slash + 1 : NULL;
}

/* What follows the folder of a library, or NULL. */
static const char *within_library(const char *path)
{
    return es_path_in_packages(path) ? es_path_in_packages(path) : es_path_in_standard(path);
}

static gboolean is_of_program(const char *path)
{
    return path[0] == '/' && strnlen(path, PATH_MAX) < PATH_MAX && !within_library(path);
}

static void add(EsShortPaths *paths, const char *path)
{
    if (!g_hash_table_add(paths->files, (char *)path) || !is_of_program(path))
        return;
    const char *slash = strrchr(path, '/');
    char *folder = g_strndup(path, slash - path);
    gboolean is_package =
        strcmp(slash, "/__init__.py") == 0 || g_hash_table_lookup(paths->folders, folder);
    g_hash_table_insert(paths->folders, folder, GINT_TO_POINTER(is_package));
}

static const char *within_root(const EsShortPaths *paths, const char *path)
{
    if (!is_of_program(path))
        return path[0] == '/' && within_library(path) ? within_library(path) : path;
    for (const char *start = path + 1, *end; (end = strchr(start, '/')); start = end + 1) {
        g_autofree char *folder = g_strndup(path, end - path);
        gpointer is_package;
        if (g_hash_table_lookup_extended(paths->folders, folder, NULL, &is_package))
            return is_package ? start : end + 1;
    }
    return path;
}

const char *es_short_path(EsShortPaths *paths, const char *path)
{
    if (!paths)
        return path;
    add(paths, path);
    const char *end = within_root(paths, path);
    gpointer owner;
    gboolean is_shared =
        g_hash_table_lookup_extended(paths->owners, end, NULL, &owner) && owner != path;
    g_hash_table_insert(paths->owners, (char *)end, is_shared ? NULL : (char *)path);
    return is_shared ? path : end;
}

static void add_table(EsShortPaths *paths, const EsTable *table)
{
    const EsColumn *columns = es_table_schema(table)->columns;
    const GPtrArray *rows = es_table_rows(table);
    for (guint c = 0; columns[c].name; c++) {
        gboolean is_file = g_str_has_suffix(columns[c].name, "file");
        for (guint r = 0; r < rows->len && (is_file || columns[c].kind == ES_COLUMN_STACK); r++) {
            EsCell cell = ((const EsCell *)rows->pdata[r])[c];
            if (is_file)
                add(paths, cell.text);
            for (guint i = 0; !is_file && i < cell.stack->depth; i++)
                add(paths, cell.stack->frames[i]->file);
        }
    }
}

EsShortPaths *es_short_paths_new(const EsRecording *recording)
{
    EsShortPaths *paths = g_new(EsShortPaths, 1);
    *paths = (EsShortPaths){g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_hash_table_new(g_str_hash, g_str_equal)};
    for (guint i = 0; recording && i < recording->tables->len; i++)
        add_table(paths, recording->tables->pdata[i]);
    g_autoptr(GList) files = g_hash_table_get_keys(paths->files);
    for (const GList *at = files; at; at = at->next)
        es_short_path(paths, at->data); /* so that clashes are known before any is shown */
    return paths;
}

void es_short_paths_free(EsShortPaths *paths)
{
    g_hash_table_unref(paths->files);
    g_hash_table_unref(paths->folders);
    g_hash_table_unref(paths->owners);
    g_free(paths);
}

GHashTable *es_short_paths_known(const EsShortPaths *paths)
{
    return paths->files;
}
