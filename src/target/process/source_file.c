#include "target/process/source_file.h"

#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/units.h"
#include "target/process/proc.h"

#define UTF8_MARK "\xef\xbb\xbf"
/* The kernel keeps the start of a process, and the times of files, only to a tick. */
#define TICKS_NS (20 * ES_MILLISECOND)

enum {
    MAX_FILE_BYTES = 4 << 20,
    MAX_TOTAL_BYTES = 256 << 20,
    LONGEST_LINE = 400,
    MAX_FORKS = 64,
};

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
static gboolean has_changed(const EsSourceReader *reader, const struct stat *file)
{
    const struct timespec *time = file->st_nlink > 1 ? &file->st_mtim : &file->st_ctim;
    return (guint64)time->tv_sec * ES_SECOND + (guint64)time->tv_nsec >
           reader->began_unix_ns + TICKS_NS;
}

EsSourceReader es_source_reader_of(guint pid)
{
    return (EsSourceReader){es_viewpoint_of(pid), program_start_unix_ns(pid)};
}

void es_source_reader_clear(EsSourceReader *reader)
{
    es_viewpoint_clear(&reader->viewpoint);
}

void es_source_reader_read(EsSourceReader *reader, const char *file, EsLineHandler handle,
                           void *context)
{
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
        gsize indent = strspn(line, " \t\f");
        handle(file, number, line + indent, MIN(length - indent, LONGEST_LINE),
               has_changed(reader, &about), context);
        line += length;
        line += line[0] == '\r' && line[1] == '\n' ? 2 : *line != '\0';
    }
}
