#include "verbs/dump/source_lines.h"

#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/units.h"
#include "target/process/access.h"
#include "target/process/proc.h"
#include "verbs/dump/dump.h"

#define UTF8_MARK "\xef\xbb\xbf"
/* The kernel keeps the start of a process, and the times of files, only to a tick. */
#define TICKS_NS (20 * ES_MILLISECOND)

enum {
    MAX_FILE_BYTES = 4 << 20,
    MAX_TOTAL_BYTES = 256 << 20,
    LONGEST_LINE = 400,
    MAX_FORKS = 64,
};

typedef struct {
    EsTable *table;
    guint64 process;
    EsViewpoint viewpoint;
    guint64 began_unix_ns;
    gsize total_bytes;
} Reader;

/* A forked worker runs what its parent has loaded. */
static guint64 program_start_unix_ns(guint pid)
{
    EsProcStat stat, parent;
    if (!es_proc_stat(pid, &stat))
        return 0;
    for (guint i = 0;
         i < MAX_FORKS && stat.is_fork && es_proc_stat(stat.parent, &parent) && stat.parent > 1;
         i++)
        stat = parent;
    return (guint64)g_get_real_time() * 1000 - es_proc_age_ns(&stat);
}

/* Tools that deploy files often keep their mtime. Installers that share a file through hard links
 * move its ctime with each new link. */
static gboolean has_changed(const Reader *reader, const struct stat *file)
{
    const struct timespec *time = file->st_nlink > 1 ? &file->st_mtim : &file->st_ctim;
    return (guint64)time->tv_sec * ES_SECOND + (guint64)time->tv_nsec >
           reader->began_unix_ns + TICKS_NS;
}

static void add_line(const Reader *reader, const char *file, guint number, const char *line,
                     gsize length, gboolean is_changed)
{
    gsize indent = strspn(line, " \t\f");
    const char *text = es_intern_if_room(line + indent, MIN(length - indent, LONGEST_LINE));
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = reader->process, [ES_DUMP_SOURCE_FILE].text = file,
        [ES_DUMP_SOURCE_LINE].number = number,        [ES_DUMP_SOURCE_TEXT].text = text,
        [ES_DUMP_SOURCE_CHANGED].number = is_changed, [ES_DUMP_SOURCE_COUNT].number = 1,
    };
    if (text)
        es_table_add(reader->table, row);
}

static void add_file(gpointer file, gpointer wanted, gpointer context)
{
    Reader *reader = context;
    g_auto(EsFd) fd = es_open_as_user(&reader->viewpoint, file);
    struct stat about;
    if (fd < 0 || fstat(fd, &about) != 0 || about.st_size > MAX_FILE_BYTES ||
        (reader->total_bytes += about.st_size) > MAX_TOTAL_BYTES)
        return;
    g_autofree char *text = g_malloc0(about.st_size + 1);
    if (read(fd, text, about.st_size) < 0 || fstat(fd, &about) != 0)
        return;
    const char *line = g_str_has_prefix(text, UTF8_MARK) ? text + strlen(UTF8_MARK) : text;
    for (guint number = 1; *line; number++) {
        gsize length = strcspn(line, "\r\n");
        if (g_hash_table_contains(wanted, GUINT_TO_POINTER(number)))
            add_line(reader, file, number, line, length, has_changed(reader, &about));
        line += length;
        line += line[0] == '\r' && line[1] == '\n' ? 2 : *line != '\0';
    }
}

static void want_lines(GHashTable *files, const EsStack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        const EsFrame *frame = stack->frames[i];
        if (frame->kind != ES_FRAME_PYTHON || frame->file[0] != '/')
            continue;
        GHashTable *lines = g_hash_table_lookup(files, frame->file);
        if (!lines)
            g_hash_table_insert(files, (char *)frame->file, lines = g_hash_table_new(NULL, NULL));
        g_hash_table_add(lines, GUINT_TO_POINTER(frame->line));
    }
}

void es_dump_add_source(EsRecording *recording, guint64 process)
{
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (guint t = 0; t < recording->tables->len; t++) {
        const EsTable *table = recording->tables->pdata[t];
        const GPtrArray *rows = es_table_rows(table);
        for (guint i = 0; es_has_stacks(es_table_schema(table)) && i < rows->len; i++)
            want_lines(files, ((const EsCell *)rows->pdata[i])[ES_DUMP_FRAMES].stack);
    }
    g_auto(EsViewpoint) viewpoint = es_viewpoint_of(es_pid_of(process));
    Reader reader = {es_recording_table(recording, &es_dump_source_schema), process, viewpoint,
                     program_start_unix_ns(es_pid_of(process))};
    g_hash_table_foreach(files, add_file, &reader);
}
