#include "session/agent_hints.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/error.h"
#include "base/shell.h"
#include "target/process/proc.h"

/* Makes a path of the process's absolute, if it leads us to the very Python that it runs. */
static char *verified_python(guint pid, const char *path)
{
    g_autofree char *folder_link = g_strdup_printf("/proc/%u/cwd", pid);
    g_autofree char *program_link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *folder = g_file_read_link(folder_link, NULL);
    if (!path || !folder || !g_regex_match_simple("/python[^/]*$", path, 0, 0))
        return NULL;
    g_autofree char *whole = g_canonicalize_filename(path, *folder == '/' ? folder : "/");
    struct stat named, running;
    return stat(whole, &named) == 0 && stat(program_link, &running) == 0 &&
                   named.st_dev == running.st_dev && named.st_ino == running.st_ino
               ? g_steal_pointer(&whole)
               : NULL;
}

/* Only the path that the process was started by tells of a virtual environment. If that is a
 * script's, the interpreter is the first word; or, once the title has been changed, its neighbour.
 * Returns NULL if `prepare` would not reach the process, as in a container or under -S. */
static char *python_of(guint pid)
{
    g_auto(GStrv) words = es_proc_words(pid);
    for (guint i = 1; words[0] && words[i] && *words[i] == '-'; i++)
        if (g_regex_match_simple("^-[^-cmWX]*S", words[i], 0, 0))
            return NULL;
    g_autofree char *executed = es_proc_executed_path(pid);
    g_autofree char *folder = executed ? g_path_get_dirname(executed) : NULL;
    g_autofree char *neighbour = folder ? g_build_filename(folder, "python3", NULL) : NULL;
    const char *paths[] = {executed, words[0], neighbour};
    char *python = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(paths) && !python; i++)
        python = verified_python(pid, paths[i]);
    return python;
}

char *es_how_to_restart(guint pid)
{
    g_autofree char *python = python_of(pid);
    if (!python)
        return g_strdup("with evalsnoop's preload.so in LD_PRELOAD");
    GString *words = es_shell_add_word(g_string_new("after `evalsnoop prepare"), python);
    return g_string_free(g_string_append_c(words, '`'), FALSE);
}

/* Our own command line, with --inject after the verb. */
static char *injecting_command(char *const *words)
{
    GString *command = g_string_new(g_getenv("SUDO_UID") ? "sudo" : "");
    for (guint i = 0; words[i]; i++) {
        es_shell_add_word(command, words[i]);
        if (i == 1)
            es_shell_add_word(command, "--inject");
    }
    return g_string_free(command, FALSE);
}

gboolean es_explain_no_preload(GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (error && *error && !es_agent_preload_path(&failure)) {
        g_autofree char *message = (*error)->message;
        (*error)->message = g_strconcat(message, ": ", failure->message, NULL);
    }
    return FALSE;
}

static char *ways_in(const EsScope *scope, const EsProcess *process)
{
    if (scope->command) {
        const char *preload = es_agent_preload_path(NULL);
        return g_strdup_printf("the agent comes in through LD_PRELOAD, so let the command pass "
                               "that on, and read %s; or run `evalsnoop prepare PYTHON` first%s",
                               preload ? preload : "what it names",
                               scope->inject ? "" : "; or add --inject");
    }
    g_auto(GStrv) words = es_proc_words(getpid());
    g_autofree char *inject = injecting_command(words);
    g_autofree char *first = g_strdup_printf("load the agent into it now with `%s`; or ", inject);
    g_autofree char *how = es_how_to_restart(process->pid);
    return g_strdup_printf("%srestart it %s; or launch it with `%sevalsnoop %s -- COMMAND`",
                           scope->inject ? "" : first, how, g_getenv("SUDO_UID") ? "sudo " : "",
                           words[0] && words[1] ? words[1] : "VERB");
}

void es_add_ways_in(GError **error, const EsScope *scope, const EsProcess *process)
{
    if (scope->command && es_lacks_agent(*error))
        es_explain_no_preload(error);
    g_autofree char *hint = ways_in(scope, process);
    es_add_hint(error, hint);
}
