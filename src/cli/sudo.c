#include "cli/sudo.h"

#include <string.h>
#include <unistd.h>

#include "base/shell.h"
#include "session/launch.h"

static void keep_variable(GString *settings, const char *name)
{
    const char *value = g_getenv(name);
    g_autofree char *setting = value ? g_strconcat(name, "=", value, NULL) : NULL;
    if (setting)
        es_shell_add_word(settings, setting);
}

/* sudo drops the variables that decide which code a command runs. A script or a shell may look for
 * its Python in PATH, which is long, and so is left out for an interpreter. */
static void keep_environment(GString *command, char *const *launched)
{
    g_autoptr(GString) settings = g_string_new(NULL);
    if (!es_command_interpreter(launched).image)
        keep_variable(settings, "PATH");
    keep_variable(settings, "PYTHONHOME");
    keep_variable(settings, "PYTHONPATH");
    if (settings->len)
        g_string_append_printf(command, " env %s", settings->str);
}

/* Links stay as they are: a virtual environment's Python is one. */
static void add_program(GString *command, const char *name)
{
    g_autofree char *path = strchr(name, '/') ? NULL : g_find_program_in_path(name);
    es_shell_add_word(command, path ? path : name);
}

char *es_sudo_command(const EsParser *parser)
{
    g_autofree char *self = geteuid() == 0 ? NULL : g_file_read_link("/proc/self/exe", NULL);
    if (!self)
        return NULL;
    char *const *launched = es_parser_command(parser);
    GString *command = g_string_new("sudo");
    if (launched)
        keep_environment(command, launched);
    es_shell_add_word(command, self);
    es_shell_add_word(command, es_parser_name(parser));
    for (char *const *word = es_parser_words(parser); *word; word++)
        if (word == launched)
            add_program(command, *word);
        else
            es_shell_add_word(command, *word);
    return g_string_free(command, FALSE);
}
