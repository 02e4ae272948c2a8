#include "session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/files.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/user.h"
#include "evalsnoop/abi.h"
#include "target/process/proc.h"

struct EsLaunch {
    char *program;
    pid_t pid;
    int gate; /* one byte to the child lets it run; its errno comes back if it cannot */
    int status;
};

static gboolean has_launched, has_preloaded;

/* Appends this tracer's entry to the variable that evalsnoop/abi.h describes. */
static void name_tracer(pid_t tracer, gboolean children, guint64 features)
{
    static const char *const paths[] = {EVALSNOOP_NAMESPACES};
    guint64 namespaces = 0;
    struct stat file;
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++)
        namespaces += stat(paths[i], &file) == 0 ? file.st_ino : 0;
    EsProcStat ours = {0};
    es_proc_stat(tracer, &ours);
    const char *outer = g_getenv(EVALSNOOP_LAUNCHERS_VARIABLE);
    g_autofree char *value =
        g_strdup_printf("%s%s%d %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %d %" G_GUINT64_FORMAT,
                        outer ? outer : "", outer ? "," : "", tracer, ours.start_ticks, namespaces,
                        children ? 0 : getpid(), features);
    g_setenv(EVALSNOOP_LAUNCHERS_VARIABLE, value, TRUE);
}

/* The user's own libraries keep their precedence. An outer tracer may have named ours already. */
static void add_to_preloads(const char *library)
{
    const char *others = g_getenv("LD_PRELOAD");
    g_auto(GStrv) entries = g_strsplit_set(others ? others : "", ": ", 0);
    g_autofree char *all = others && *others ? g_strconcat(others, ":", library, NULL) : NULL;
    if (!g_strv_contains((const char *const *)entries, library))
        g_setenv("LD_PRELOAD", all ? all : library, TRUE);
}

void es_launch_end_waits(void)
{
    if (has_launched)
        prctl(PR_SET_NAME, EVALSNOOP_DUTY_NAME);
}

guint es_launcher_index(void)
{
    guint index = 0;
    for (const char *at = g_getenv(EVALSNOOP_LAUNCHERS_VARIABLE); at; index++)
        if ((at = strchr(at, ',')))
            at++;
    return index;
}

static G_NORETURN void run_child(char *const *command, const EsAccount *account, int gate)
{
    char go;
    if (read(gate, &go, 1) == 1) {
        if (!account || es_account_become(account))
            execvp(command[0], command);
        int code = errno;
        send(gate, &code, sizeof code, MSG_NOSIGNAL);
    }
    _exit(ES_ERROR_NO_COMMAND);
}

static void cannot_run(const char *program, int code, GError **error)
{
    if (code == ENOENT)
        es_set_error(error, ES_ERROR_NO_COMMAND, "check its name, or give its full path",
                     "cannot run %s: no such command", program);
    else
        es_set_error(error, ES_ERROR_CANNOT_RUN,
                     "name a program that you may run; for a script, put its interpreter first",
                     "cannot run %s: %s", program, g_strerror(code));
}

EsLaunch *es_launch_new(char *const *command, EsLaunchFlags flags, GError **error)
{
    g_autofree char *program = g_find_program_in_path(command[0]);
    if (!program) {
        cannot_run(command[0], access(command[0], F_OK) == 0 ? EACCES : ENOENT, error);
        return NULL;
    }
    /* A failure to unpack is told only if a stock interpreter turns up. */
    const char *preload = flags & ES_LAUNCH_WITH_AGENT ? es_agent_preload_path(NULL) : NULL;
    /* If it were ignored, the command's status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    /* The look-up may run programs, which as the child's would be traced. */
    g_autoptr(EsAccount) account = es_invoking_account();
    int gate[2];
    pid_t tracer = getpid();
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 ? fork() : -1;
    if (pid < 0) {
        cannot_run(program, errno, error);
        return NULL;
    }
    if (pid == 0) {
        close(gate[0]);
        name_tracer(tracer, flags & ES_LAUNCH_WITH_CHILDREN,
                    flags & ES_LAUNCH_FOR_PROBES ? 0 : EVALSNOOP_FEATURE_PROFILE);
        if (preload)
            add_to_preloads(preload);
        run_child(command, account, gate[1]);
    }
    close(gate[1]);
    has_launched = TRUE;
    has_preloaded = preload != NULL;
    EsLaunch *launch = g_new(EsLaunch, 1);
    *launch = (EsLaunch){g_steal_pointer(&program), pid, gate[0], -1};
    return launch;
}

guint es_launch_pid(const EsLaunch *launch)
{
    return launch->pid;
}

EsInterpreter es_command_interpreter(char *const *command)
{
    g_autofree char *program = command ? g_find_program_in_path(command[0]) : NULL;
    g_auto(EsFd) fd = program ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    const EsImage *image = fd < 0 ? NULL : es_image_of(fd, program);
    if (image && !image->probes.control && has_preloaded && es_agent_suits(image, NULL))
        return es_interpreter_with(image, es_agent_image(image, NULL));
    return es_interpreter_in(image, 0);
}

gboolean es_launch_release(EsLaunch *launch, GError **error)
{
    g_auto(EsFd) gate = g_steal_fd(&launch->gate);
    int code;
    if (send(gate, "", 1, MSG_NOSIGNAL) == 1 && read(gate, &code, sizeof code) == sizeof code) {
        cannot_run(launch->program, code, error);
        return FALSE;
    }
    return TRUE;
}

int es_launch_status(EsLaunch *launch)
{
    int status;
    if (launch->status < 0 && waitpid(launch->pid, &status, WNOHANG) == launch->pid)
        launch->status = es_shell_status(status);
    return launch->status;
}

void es_launch_free(EsLaunch *launch)
{
    if (launch->gate >= 0) {
        close(launch->gate);
        waitpid(launch->pid, NULL, 0);
    }
    g_free(launch->program);
    g_free(launch);
}
