#include "session/agent_hints.h"

#include <string.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/error.h"
#include "target/process/proc.h"

/* Appends a space and the word, as it would be typed in a shell. */
static GString *add_word(GString *command, const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append(command, command->len ? " " : "");
    return g_string_append(command, *word && !word[strspn(word, plain)] ? word : quoted);
}

/* The path that the process was started by comes first, because only that tells of a virtual
 * environment. A host that embeds Python cannot be prepared, but the Python that it uses can. */
static char *python_of(guint pid, const EsImage *interpreter)
{
    g_auto(GStrv) words = es_proc_words(pid);
    g_autofree char *folder_link = g_strdup_printf("/proc/%u/cwd", pid);
    g_autofree char *program_link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *folder = g_file_read_link(folder_link, NULL);
    g_autofree char *program = g_file_read_link(program_link, NULL);
    if (words[0] && folder && g_regex_match_simple("/python[^/ ]*$", words[0], 0, 0))
        return g_canonicalize_filename(words[0], *folder == '/' ? folder : "/");
    const char *path = program ? es_proc_strip_deleted(program) : interpreter->path;
    return g_strdup(g_regex_match_simple("/python[^/]*$", path, 0, 0) ? path : "PYTHON");
}

char *es_command_to_prepare(guint pid, const EsImage *interpreter)
{
    g_autofree char *python = python_of(pid, interpreter);
    return g_string_free(add_word(g_string_new("evalsnoop prepare"), python), FALSE);
}

/* Our own command line, with --inject after the verb. */
static char *injecting_command(char *const *words)
{
    GString *command = g_string_new(g_getenv("SUDO_UID") ? "sudo" : "");
    for (guint i = 0; words[i]; i++) {
        add_word(command, words[i]);
        if (i == 1)
            add_word(command, "--inject");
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
    g_autofree char *prepare = es_command_to_prepare(process->pid, process->interpreter.image);
    if (scope->command)
        return g_strdup_printf("the agent comes in through LD_PRELOAD, so let the command pass "
                               "that on; or run `%s` first; or add --inject",
                               prepare);
    g_auto(GStrv) words = es_proc_words(getpid());
    g_autofree char *inject = injecting_command(words);
    g_autofree char *first = g_strdup_printf("load the agent into it now with `%s`; or ", inject);
    return g_strdup_printf("%srun `%s` and restart it; or launch it with `evalsnoop %s -- COMMAND`",
                           scope->inject ? "" : first, prepare,
                           words[0] && words[1] ? words[1] : "VERB");
}

void es_add_ways_in(GError **error, const EsScope *scope, const EsProcess *process)
{
    if (scope->command && es_lacks_agent(*error))
        es_explain_no_preload(error);
    g_autofree char *hint = ways_in(scope, process);
    es_add_hint(error, hint);
}
