#include "target/process/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "target/host.h"

#define MAX_MAPS_BYTES (128 << 20) /* a path there can be of any length */
#define MAX_ENTRY_BYTES (8 << 20)  /* more than the kernel allows an environment */
#define KERNEL_THREAD_FLAG 0x200000
#define NO_EXEC_FLAG 0x40

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static int open_entry(guint pid, const char *name, int flags)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
    return open(path, flags | O_CLOEXEC);
}

/* Reads the beginning of a small file and ends it with NUL. Returns its length. */
static gsize read_entry(guint pid, const char *name, char *buffer, gsize capacity)
{
    g_auto(EsFd) fd = open_entry(pid, name, O_RDONLY);
    gssize length = fd < 0 ? 0 : read(fd, buffer, capacity - 1);
    length = MAX(length, 0);
    buffer[length] = '\0';
    return length;
}

static gboolean cannot_inspect(guint pid, int code, GError **error)
{
    if (code == EACCES || code == EPERM)
        return es_fail(error, ES_OTHER_USERS_HINT, "no permission to look into process %u", pid);
    return es_fail(error, NULL, "cannot look into process %u: %s", pid,
                   g_strerror(code == ENOENT ? ESRCH : code));
}

gboolean es_proc_check_mounted(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (self && strtol(self, NULL, 10) == getpid())
        return TRUE;
    return es_fail(error, "mount it there, for example with `unshare --pid --fork --mount-proc`",
                   "/proc is missing, or belongs to another PID namespace");
}

gboolean es_proc_check_pid(guint pid, GError **error)
{
    EsProcStat stat;
    if (!es_proc_stat(pid, &stat))
        return es_fail(error, NULL, "no such process: PID %u", pid);
    if (stat.ended)
        return es_fail(error, NULL, "process %u has already ended", pid);
    guint leader = es_proc_leader(pid);
    return leader == pid || es_fail(error, NULL, "%u is a thread of process %u", pid, leader);
}

gboolean es_proc_check_access(guint pid, GError **error)
{
    g_auto(EsFd) files = open_entry(pid, "map_files", O_RDONLY | O_DIRECTORY);
    /* CAP_DAC_OVERRIDE opens that folder, but following a link takes CAP_SYS_PTRACE too. */
    g_auto(EsFd) program = files < 0 ? -1 : open_entry(pid, "exe", O_PATH);
    return program >= 0 || errno != EACCES || cannot_inspect(pid, EACCES, error);
}

static GArray *list_ids(const char *folder)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GDir) proc = g_dir_open(folder, 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        guint pid = strtoul(name, NULL, 10);
        if (pid)
            g_array_append_val(pids, pid);
    }
    return pids;
}

GArray *es_proc_list(void)
{
    return list_ids("/proc");
}

GArray *es_proc_threads(guint pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%u/task", pid);
    return list_ids(folder);
}

gboolean es_proc_stat_parse(const char *text, EsProcStat *stat)
{
    /* Fields 3, 4, 9, 20 and 22 of proc(5). The name before them may itself hold a parenthesis. */
    const char *after_name = strrchr(text, ')');
    char state;
    guint flags, threads;
    if (!after_name ||
        sscanf(after_name, ") %c %u %*s%*s%*s%*s %u %*s%*s%*s%*s%*s%*s%*s%*s%*s%*s %u %*s %lu",
               &state, &stat->parent, &flags, &threads, &stat->start_ticks) != 5)
        return FALSE;
    stat->of_kernel = (flags & KERNEL_THREAD_FLAG) != 0;
    stat->is_fork = (flags & NO_EXEC_FLAG) != 0;
    stat->ended = strchr("ZX", state) && threads <= 1;
    return TRUE;
}

gboolean es_proc_stat(guint pid, EsProcStat *stat)
{
    char text[1024];
    read_entry(pid, "stat", text, sizeof text);
    return es_proc_stat_parse(text, stat);
}

guint64 es_proc_age_ns(const EsProcStat *stat)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    guint64 uptime = (guint64)now.tv_sec * ES_SECOND + (guint64)now.tv_nsec;
    guint64 start = stat->start_ticks * (ES_SECOND / sysconf(_SC_CLK_TCK));
    /* A time namespace can put the start before the boot, and then it has wrapped around. */
    return MAX((gint64)(uptime - start), 0);
}

GString *es_proc_read(guint pid, const char *name)
{
    GString *text = g_string_new(NULL);
    g_auto(EsFd) fd = open_entry(pid, name, O_RDONLY);
    char buffer[16384];
    for (gssize length;
         fd >= 0 && text->len < MAX_ENTRY_BYTES && (length = read(fd, buffer, sizeof buffer)) > 0;)
        g_string_append_len(text, buffer, length);
    return text;
}

char *es_proc_executable(guint pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    char *path = g_file_read_link(link, NULL);
    return path ? es_proc_strip_deleted(path) : NULL;
}

char *es_proc_command(guint pid)
{
    char words[1024];
    gsize length = read_entry(pid, "cmdline", words, sizeof words);
    while (length && !words[length - 1])
        length--;
    for (gsize i = 0; i < length; i++)
        if (!words[i])
            words[i] = ' ';
    return es_text_valid(words, length);
}

GStrv es_proc_words(guint pid)
{
    char text[4096];
    gsize length = read_entry(pid, "cmdline", text, sizeof text);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (gsize at = 0; at < length && at + strlen(text + at) < length; at += strlen(text + at) + 1)
        g_strv_builder_add(words, text + at);
    return g_strv_builder_end(words);
}

/* The path ends just below the top of the stack, so the read is a short one. */
char *es_proc_executed_path(guint pid)
{
    Elf64_auxv_t vector[64];
    char path[PATH_MAX];
    gsize count = read_entry(pid, "auxv", (char *)vector, sizeof vector) / sizeof *vector;
    g_auto(EsFd) memory = open_entry(pid, "mem", O_RDONLY);
    for (gsize i = 0; i < count; i++) {
        if (vector[i].a_type != AT_EXECFN)
            continue;
        gssize length = pread(memory, path, sizeof path, (off_t)vector[i].a_un.a_val);
        return length > 0 ? g_strndup(path, length) : NULL;
    }
    return NULL;
}

static void mapping_clear(gpointer mapping)
{
    g_free(((EsMapping *)mapping)->path);
}

/* "start-end rwxp offset major:minor inode path" */
gboolean es_mapping_parse(char *at, EsMapping *mapping)
{
    mapping->start = strtoull(at, &at, 16);
    if (*at != '-')
        return FALSE;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 5) < 5)
        return FALSE;
    mapping->executable = at[3] == 'x';
    mapping->shared = at[4] == 's';
    mapping->offset = strtoull(at + 5, &at, 16);
    guint major = strtoul(at, &at, 16);
    if (*at != ':')
        return FALSE;
    mapping->device = makedev(major, strtoul(at + 1, &at, 16));
    mapping->inode = strtoull(at, &at, 10);
    g_strstrip(at);
    mapping->path = g_strndup(at, strnlen(at, PATH_MAX));
    return TRUE;
}

GArray *es_proc_mappings(guint pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", pid);
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file) {
        cannot_inspect(pid, errno, error);
        return NULL;
    }
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(EsMapping));
    g_array_set_clear_func(mappings, mapping_clear);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    for (gssize length, total = 0;
         total < MAX_MAPS_BYTES && (length = getline(&line, &capacity, file)) > 0 &&
         line[length - 1] == '\n';
         total += length) {
        EsMapping mapping;
        if (es_mapping_parse(line, &mapping))
            g_array_append_val(mappings, mapping);
    }
    return mappings;
}

char *es_proc_strip_deleted(char *path)
{
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}

/* On btrfs and on some overlays, stat() and the list of mappings give a file different numbers. So
 * this maps the file too, and compares the numbers in our own list with those in the other. */
static gboolean maps_alike(int fd, const EsMapping *mapping)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return FALSE;
    g_autoptr(GArray) mappings = es_proc_mappings(getpid(), NULL);
    munmap(page, 1);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const EsMapping *ours = &g_array_index(mappings, EsMapping, i);
        if (ours->start == (guintptr)page)
            return ours->inode == mapping->inode && ours->device == mapping->device;
    }
    return FALSE;
}

/* Opens the file behind an O_PATH descriptor, which it closes, if that is the mapped file. */
static int open_if_mapped(int path_fd, const EsMapping *mapping)
{
    g_auto(EsFd) handle = path_fd;
    g_auto(EsFd) fd = es_open_stored(handle);
    struct stat found;
    if (fd < 0 || fstat(fd, &found) != 0)
        return -1;
    gboolean is_same = found.st_ino == mapping->inode && found.st_dev == mapping->device;
    return is_same || maps_alike(fd, mapping) ? g_steal_fd(&fd) : -1;
}

int es_proc_open_mapped(guint pid, const EsMapping *mapping)
{
    g_autofree char *link = g_strdup_printf(
        "map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", mapping->start, mapping->end);
    g_auto(EsFd) handle = open_entry(pid, link, O_PATH);
    if (handle >= 0 || errno != EPERM)
        return es_open_stored(handle);
    /* map_files needs CAP_SYS_ADMIN. These paths do not, but may lead to some other file. */
    g_autofree char *rooted = g_strconcat("root", mapping->path, NULL);
    int fd = open_if_mapped(open_entry(pid, rooted, O_PATH), mapping);
    return fd >= 0 ? fd : open_if_mapped(open_entry(pid, "exe", O_PATH), mapping);
}

gboolean es_proc_is_shared(guint pid, guint64 address, gsize size)
{
    g_autoptr(GArray) mappings = es_proc_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (mapping->shared && mapping->start < address + size && address < mapping->end)
            return TRUE;
    }
    return FALSE;
}

/* The last id on one line of /proc/PID/status, or `pid` if there is no such line. That file is read
 * whole, since a list of up to 65,536 groups comes before most lines. */
static guint status_id(guint pid, const char *label)
{
    g_autoptr(GString) status = es_proc_read(pid, "status");
    char *at = strstr(status->str, label);
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t' && g_ascii_isdigit(at[1]);)
        pid = strtoul(at, &at, 10);
    return pid;
}

static guint64 status_bytes(const char *status, const char *label)
{
    const char *at = strstr(status, label);
    return at ? 1024 * g_ascii_strtoull(at + strlen(label), NULL, 10) : 0;
}

EsResident es_proc_resident(guint pid)
{
    g_autoptr(GString) status = es_proc_read(pid, "status");
    return (EsResident){status_bytes(status->str, "\nVmRSS:"),
                        status_bytes(status->str, "\nVmHWM:")};
}

guint es_proc_leader(guint tid)
{
    return status_id(tid, "\nTgid:");
}

guint es_proc_inner_pid(guint pid)
{
    return status_id(pid, "\nNSpid:");
}

guint es_proc_find_thread(guint pid, guint inner_tid)
{
    if (es_proc_inner_pid(pid) == pid)
        return es_proc_thread_state(pid, inner_tid) ? inner_tid : 0;
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        guint tid = strtoul(name, NULL, 10);
        if (es_proc_inner_pid(tid) == inner_tid)
            return tid;
    }
    return 0;
}

char *es_proc_thread_name(guint pid, guint tid)
{
    char text[64];
    g_autofree char *name = g_strdup_printf("task/%u/comm", tid);
    read_entry(pid, name, text, sizeof text);
    return es_text_valid(text, strcspn(text, "\n"));
}

char es_proc_thread_state(guint pid, guint tid)
{
    char text[128];
    g_autofree char *name = g_strdup_printf("task/%u/stat", tid);
    read_entry(pid, name, text, sizeof text);
    const char *after_name = strrchr(text, ')');
    return after_name && after_name[1] ? after_name[2] : '\0';
}

static GStrv read_words(guint pid, guint tid, const char *file)
{
    char text[256];
    g_autofree char *name = g_strdup_printf("task/%u/%s", tid, file);
    read_entry(pid, name, text, sizeof text);
    return g_strsplit(text, " ", 0);
}

gboolean es_proc_thread_halt(guint pid, guint tid, EsThreadHalt *halt)
{
    /* The number of the call, its arguments if it is one, and the two registers. */
    g_auto(GStrv) words = read_words(pid, tid, "syscall");
    guint count = g_strv_length(words);
    if (count < 3)
        return FALSE;
    g_auto(GStrv) times = read_words(pid, tid, "schedstat");
    *halt =
        (EsThreadHalt){strtoll(words[0], NULL, 10), strtoull(words[1], NULL, 16),
                       strtoull(words[count - 2], NULL, 16), strtoull(words[count - 1], NULL, 16),
                       g_strv_length(times) == 3 ? strtoull(times[2], NULL, 10) : 0};
    return TRUE;
}

guint64 es_proc_first_stack_pointer(guint pid)
{
    enum {
        FIELD = 28 - 2, /* its number in proc(5), counted from the end of the name */
    };
    char text[1024];
    read_entry(pid, "stat", text, sizeof text);
    const char *after_name = strrchr(text, ')');
    g_auto(GStrv) fields = g_strsplit(after_name ? after_name : "", " ", 0);
    return g_strv_length(fields) > FIELD ? strtoull(fields[FIELD], NULL, 10) : 0;
}

int es_proc_open_memory(guint pid, int flags, GError **error)
{
    int memory = open_entry(pid, "mem", flags);
    int code = errno;
    if (memory < 0)
        cannot_inspect(pid, code, error);
    errno = code;
    return memory;
}

gboolean es_memory_read(int memory, guint64 address, void *into, gsize size)
{
    gboolean is_read = pread(memory, into, size, (off_t)address) == (gssize)size;
    atomic_thread_fence(memory_order_acquire);
    return is_read;
}

gboolean es_memory_write(int memory, guint64 address, const void *from, gsize size)
{
    atomic_thread_fence(memory_order_release);
    return pwrite(memory, from, size, (off_t)address) == (gssize)size;
}

int es_shell_status(int status)
{
    return WIFSIGNALED(status) ? ES_SIGNALLED_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}
