#include "target/process/layers.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "target/process/proc.h"

/* A process can make mounts of its own, so it must not be able to keep us searching. */
enum {
    MAX_TRIES = 1 << 16,
    MAX_FILES = 64,
};

/* A line ends "- overlay SOURCE rw,lowerdir=A:B,upperdir=C", or has "lowerdir+=A" per folder. */
void es_parse_lower_folders(const char *line, GPtrArray *folders)
{
    if (!strstr(line, " - overlay "))
        return;
    g_auto(GStrv) options = g_strsplit(strrchr(line, ' ') + 1, ",", 0);
    for (char **option = options; *option; option++) {
        const char *value = strchr(*option, '=');
        if (!value || !g_str_has_prefix(*option, "lowerdir"))
            continue;
        g_auto(GStrv) escaped = g_strsplit(value + 1, ":", value[-1] == '+' ? 1 : 0);
        for (char **folder = escaped; *folder; folder++)
            if (**folder == '/' && !g_str_has_suffix(*folder, "\\"))
                g_ptr_array_add(folders, g_strcompress(*folder));
    }
}

static GPtrArray *lower_folders(guint pid)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_strdup_printf("/proc/%u/mountinfo", pid), *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line; line++)
        es_parse_lower_folders(*line, folders);
    return folders;
}

static char *path_at(guint pid, guint64 address)
{
    g_autoptr(GArray) mappings = es_proc_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (mapping->start <= address && address < mapping->end)
            return es_proc_strip_deleted(g_strdup(mapping->path));
    }
    return g_strdup("");
}

/* The folders are named from the root of whoever mounted the overlay, and we cannot tell which part
 * of the file's path lies below the mount point. So each suffix is tried under each likely root. */
GArray *es_open_lower_layers(guint pid, guint64 address)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) folders = lower_folders(pid);
    g_autofree char *path = path_at(pid, address);
    const guint roots[] = {getpid(), 1, pid};
    guint tries = 0;
    for (gsize r = 0; r < G_N_ELEMENTS(roots); r++) {
        for (guint i = 0; i < folders->len; i++) {
            for (const char *suffix = strchr(path, '/');
                 suffix && tries++ < MAX_TRIES && files->len < MAX_FILES;
                 suffix = strchr(suffix + 1, '/')) {
                g_autofree char *whole = g_strdup_printf("/proc/%u/root%s%s", roots[r],
                                                         (char *)folders->pdata[i], suffix);
                g_auto(EsFd) handle = open(whole, O_PATH | O_CLOEXEC);
                int fd = es_open_stored(handle);
                if (fd >= 0)
                    g_array_append_val(files, fd);
            }
        }
    }
    return files;
}
