/* An lcov file holds no source text: its reader takes that from the disk, and gives up at a file
 * that is missing. So a file is written only if the very text that ran is on this disk. That may be
 * at its own path, or below the working folder, as in a checkout of what ran in a container. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/pool.h"
#include "base/text.h"
#include "sources/probes/program_files.h"
#include "verbs/lines/coverage.h"

/* The traced process chose the path, so only a regular file with stored data is opened. */
static GBytes *read_text(const char *path)
{
    g_auto(EsFd) handle = open(path, O_PATH | O_CLOEXEC);
    g_auto(EsFd) fd = es_open_stored(handle);
    return es_file_text_read(fd);
}

/* This tells files apart in a recording without versions. Lines are interned. */
static gboolean has_same_lines(const GPtrArray *these, const GPtrArray *those)
{
    return these->len == those->len &&
           memcmp(these->pdata, those->pdata, these->len * sizeof(gpointer)) == 0;
}

static gboolean holds_text(const char *path, const EsCoveredFile *file)
{
    g_autoptr(GBytes) text = read_text(path);
    if (!text || (*file->version && es_file_text_version(text) != file->version))
        return FALSE;
    g_autoptr(GPtrArray) lines = es_file_text_lines(text);
    return es_coverage_fits(file, lines) && (!file->text || has_same_lines(lines, file->text));
}

/* The path to write, or NULL with the reason. It tries the file's own path, and then ever shorter
 * ends of it below the working folder. */
static char *locate(const EsCoveredFile *file, const char **reason)
{
    *reason = file->problem ? file->problem
                            : "the text that ran is not there now, nor below the working folder";
    if (file->problem || strlen(file->path) >= PATH_MAX)
        return NULL;
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *path = g_strdup(file->path);
    gboolean can_be_recognised = *file->version || file->text;
    for (const char *rest = file->path; path[0] != '/' || !holds_text(path, file);) {
        if (!rest || !can_be_recognised)
            return NULL;
        rest += *rest == '/';
        g_free(path);
        path = g_build_filename(folder, rest, NULL);
        rest = strchr(rest, '/');
    }
    g_autofree char *printable = es_text_printable(path);
    *reason = "the format cannot spell the name";
    return strcmp(printable, path) == 0 ? g_steal_pointer(&path) : NULL;
}

static void say_left_out(gpointer reason, gpointer paths, gpointer unused)
{
    es_say("warning: left out of the lcov file, since %s: %s", (const char *)reason,
           ((GString *)paths)->str);
    g_string_free(paths, TRUE);
}

static gboolean check(const EsRecording *recording, GError **error)
{
    static GHashTable *told; /* so that each interval does not name the same files again */
    if (!told)
        told = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(EsCoverage) coverage = es_coverage_of(recording);
    g_autoptr(GHashTable) left_out = g_hash_table_new(NULL, NULL); /* a reason -> the paths */
    gboolean has_any = FALSE;
    for (guint i = 0; i < coverage.files->len; i++) {
        const EsCoveredFile *file = &g_array_index(coverage.files, EsCoveredFile, i);
        const char *reason;
        g_autofree char *path = locate(file, &reason);
        has_any |= path != NULL;
        if (path || !g_hash_table_add(told, (char *)es_constant(file->path)))
            continue;
        GString *paths = g_hash_table_lookup(left_out, reason);
        if (paths)
            g_string_append_printf(paths, ", %s", file->path);
        else
            g_hash_table_insert(left_out, (char *)reason, g_string_new(file->path));
    }
    g_hash_table_foreach(left_out, say_left_out, NULL);
    return has_any ||
           es_fail(
               error,
               "record with -o FILE.json, and run `evalsnoop report` in a checkout of the program",
               "no file that ran can go in an lcov file, and readers refuse an empty one");
}

static void write_lcov(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_auto(EsCoverage) coverage = es_coverage_of(recording);
    for (guint f = 0; f < coverage.files->len; f++) {
        const EsCoveredFile *file = &g_array_index(coverage.files, EsCoveredFile, f);
        g_autofree char *path = locate(file, &(const char *){NULL});
        if (!path)
            continue;
        fprintf(out, "TN:\nSF:%s\n", path);
        for (guint i = 0; i < file->lines; i++)
            fprintf(out, "DA:%" G_GUINT64_FORMAT ",%" G_GUINT64_FORMAT "\n",
                    file->rows[i][ES_LINE_NUMBER].number, file->rows[i][ES_LINE_COUNT].number);
        fprintf(out, "LF:%u\nLH:%u\nend_of_record\n", file->lines, file->hit);
    }
}

static gboolean shows(const EsSchema *schema)
{
    return schema == &es_lines_schema;
}

const EsFormat es_lcov_format = {
    "lcov", {".lcov", ".info"}, write_lcov, ES_FORMAT_APPENDS | ES_FORMAT_SUMS, shows, check};
