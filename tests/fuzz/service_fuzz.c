/* All the files that tell of a process: those that name its service and its container, and the rest
 * of what is read in /proc. An input has a part for each, in the order of the enum. */
#include <string.h>

#include "files.h"
#include "session/agent_hints.h"
#include "target/process/layers.h"
#include "target/process/proc.h"
#include "target/process/program.h"
#include "target/process/service.h"
#include "target/process/source_file.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "01234567-89ab-cdef-0123-456789abcdef"
#define STAT(flags) "7 (a) S 1 7 7 0 -1 " flags " 90 0 0 0 0 0 0 0 20 0 1 0 5315 1 2 3 4 5 6 7\n"

enum {
    PID = G_MAXINT32, /* no real process has it */
    MAX_NAME_BYTES = 256,
};

enum {
    CGROUP,
    COMMAND,
    ENVIRONMENT,
    STATE,
    MOUNTS,
    STAT_LINE,
    OTHER,
    FILES,
    /* These two are no files. */
    EXECUTABLE = FILES,
    LOG_NAME,
    PARTS,
};

static FakeFile files[PARTS];
static char *executable, *log_name;

void make_seeds(void)
{
    ADD_SEED(
        "0::/system.slice/web@1.service\n\1python3\0-X\0dev\0-Im\0http.server\0\1A=b\0\1\1\1" STAT(
            "0") "\1\1/usr/bin/python3.11");
    ADD_SEED("1:name=systemd:/user.slice/user@1.service/app-a@b.service\n\1python3\0--\0/tmp/a/"
             "__main__.py\0\1OTEL_SERVICE_NAME=" ID ID ID ID "\xc3\xa9\xff\n\0\1\1\1" STAT(
                 "64") "\1\xef\xbb\xbf a\r\n\tb\rc\1/bin/python (deleted)");
    ADD_SEED("0::/kubepods/burstable/pod" UID "/" ID "\n\1title\0\0\1\0\0\1{\"annotations\":{\"io."
             "kubernetes.cri.container-name\":\"a\",\"io.kubernetes.pod.name\":\"b\"}}\1\1\1\1/bin/"
             "python3");
    ADD_SEED("0::/system.slice/docker-" ID ".scope\n\1python3\0-c\0from multiprocessing.spawn\0\1\1"
             "{\"Name\":\"/a\",\"Config\":{\"Labels\":{}}}\1\1" STAT(
                 "0") "\1\nTgid:\t7\nNSpid:\t7\t1\nVmRSS: 4 kB\n\1/bin/python3");
    ADD_SEED("0::/../cri-containerd-" ID ".scope\n\1\1\1\1\1\1"
             "202 0x1 0x2 0x3\1\1pod_space_name-" ID ".log");
    ADD_SEED("0::/\n\1python3\0app.py\0\1\1\1"
             "1 2 3:4 /var/lib/kubelet/pods/" UID "/containers/web/0a /dev/termination-log rw\n"
             "1 2 3:4 / / rw - overlay overlay rw,lowerdir=/a\\040b:/c,lowerdir+=/d"
             "\1\1\1/bin/python3\1space_pod_" UID);
}

/* Every link leads to the executable, and every folder has the one log. */

gchar *g_file_read_link(const gchar *path, GError **error)
{
    return *executable ? g_strdup(executable) : NULL;
}

GDir *g_dir_open(const gchar *path, guint flags, GError **error)
{
    return g_memdup2(&log_name, sizeof log_name);
}

const gchar *g_dir_read_name(GDir *folder)
{
    return g_steal_pointer((char **)folder);
}

void g_dir_close(GDir *folder)
{
    g_free(folder);
}

int es_open_as_user(const EsViewpoint *viewpoint, const char *path)
{
    return take_file(&files[OTHER].contents);
}

static void check_name(const char *name)
{
    g_assert_cmpuint(strlen(name), <=, MAX_NAME_BYTES);
    g_assert_true(g_utf8_validate(name, -1, NULL));
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
}

static void check_service(void)
{
    g_auto(EsService) service = es_service_of(PID);
    g_assert_cmpstr(service.name, !=, "");
    check_name(service.name);
    check_name(service.pod);
    check_name(service.namespace);
    check_name(service.container);
    g_autofree char *program = es_program_of(PID);
    g_assert_true(g_utf8_validate(program, -1, NULL));
    g_free(es_how_to_restart(PID));
}

static void check_line(const char *file, guint number, const char *text, gsize length,
                       gboolean is_changed, void *context)
{
    g_assert_true(!memchr(text, '\n', length) && !memchr(text, '\0', length));
}

static void read_the_rest(void)
{
    es_proc_resident(PID);
    es_proc_find_thread(PID, 1);
    es_proc_thread_halt(PID, PID, &(EsThreadHalt){0});
    es_source_reader_read(&(EsSourceReader){0}, "app.py", check_line, NULL);
    g_autoptr(GString) mounts = es_proc_read(PID, "mountinfo");
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    es_parse_lower_folders(mounts->str, folders);
}

static char *text_of(Input part)
{
    return g_strndup(part.size ? (const char *)part.at : "", part.size);
}

void fuzz(Input *input)
{
    static const char *const endings[PARTS] = {"2147483647/cgroup", "/cmdline", "/environ", ".json",
                                               "/mountinfo",        "/stat",    ""};
    for (guint i = 0; i < PARTS; i++)
        files[i] = (FakeFile){endings[i], take_part(input)};
    executable = text_of(files[EXECUTABLE].contents);
    log_name = text_of(files[LOG_NAME].contents);
    fake_files(files);
    check_service();
    read_the_rest();
    fake_files(NULL);
    g_free(executable);
    g_free(log_name);
}
