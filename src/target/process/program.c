/* Only the executable's path comes from the kernel. The command line is the process's own memory,
 * and in a program that merely embeds an interpreter it can mean anything. So it is read only for
 * an interpreter's own launcher, and the first word that is not understood ends the reading. */
#include "target/process/program.h"

#include <string.h>

#include "base/text.h"
#include "target/process/proc.h"

/* The letters of CPython's, PyPy's and MicroPython's options. The digits are levels, as in -O2. */
#define PLAIN_OPTIONS "bBdEiIOPqRsStuvx0123"
#define OPTIONS_WITH_VALUE "WX"

/* Scripts whose names do not come again: descriptors, and the files of tempfile and mktemp. */
#define NAMELESS_PATTERN \
    "^/(dev|proc)/(.*/)?(fd/[0-9]+|stdin)$|(^|/)tmp([a-z0-9_]{8}|\\.[A-Za-z0-9]{10})(\\.py)?$"

static gboolean names_launcher(const char *path)
{
    return g_regex_match_simple("(^|/)(python|pypy|micropython)[0-9.]*[dmtu]*$", path,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* Finds the script, "-m MODULE" or "-c" among the arguments. NULL if none, as at a prompt. */
static char *find_entry_point(const char *const *words)
{
    for (; *words; words++) {
        const char *word = *words;
        if (word[0] != '-')
            return g_strdup(word);
        if (strcmp(word, "--") == 0)
            return g_strdup(words[1]);
        if (strcmp(word, "--check-hash-based-pycs") == 0 && words[1]) {
            words++;
            continue;
        }
        /* Options can be bundled, and a value is the rest of the word or else the next word. */
        const char *option = word + 1 + strspn(word + 1, PLAIN_OPTIONS);
        if (!*option && word[1])
            continue;
        if (*option == 'c')
            return g_strdup("-c");
        const char *value = !*option ? NULL : option[1] ? option + 1 : *++words;
        if (value && *option == 'm')
            return g_strconcat("-m ", value, NULL);
        if (!value || !strchr(OPTIONS_WITH_VALUE, *option))
            return NULL;
    }
    return NULL;
}

/* A process that sets its title overwrites the first word, and leaves fragments of the others. A
 * title may end in the interpreter's path, but then other words come before that. */
gboolean es_program_is_untitled(const char *const *words)
{
    return words[0] && names_launcher(words[0]) && !strstr(words[0], " -") &&
           !strstr(words[0], " /");
}

char *es_program_describe(const char *executable, const char *const *words)
{
    gboolean is_launcher = names_launcher(executable) && es_program_is_untitled(words);
    g_autofree char *entry_point = is_launcher ? find_entry_point(words + 1) : NULL;
    g_autofree char *raw =
        g_strjoin(" ", executable, entry_point && *entry_point ? entry_point : NULL, NULL);
    return es_text_valid(raw, strlen(raw));
}

char *es_program_of(guint pid)
{
    g_autofree char *executable = es_proc_executable(pid);
    if (!executable)
        return g_strdup("");
    g_auto(GStrv) words = es_proc_words(pid);
    return es_program_describe(executable, (const char *const *)words);
}

/* The folders above a script often hold a release's number, and so are left out. */
static char *script_name(const char *script)
{
    g_autofree char *path =
        g_str_has_suffix(script, "/__main__.py") ? g_path_get_dirname(script) : g_strdup(script);
    g_autofree char *name = g_path_get_basename(path);
    if (strspn(name, "./") == strlen(name) ||
        g_regex_match_simple(NAMELESS_PATTERN, path, G_REGEX_RAW, 0))
        return NULL;
    return g_steal_pointer(&name);
}

char *es_program_name(const char *executable, const char *executed, const char *const *words)
{
    char *own = g_path_get_basename(executable);
    if (!names_launcher(executable))
        return own;
    /* The kernel keeps the path of a script that was run by its "#!" line apart from the title. */
    g_autofree char *entry_point = es_program_is_untitled(words) ? find_entry_point(words + 1)
                                   : executed && !names_launcher(executed) ? g_strdup(executed)
                                                                           : NULL;
    char *name = !entry_point || strcmp(entry_point, "-c") == 0 ? NULL
                 : g_str_has_prefix(entry_point, "-m ") ? g_strdup(entry_point + strlen("-m "))
                                                        : script_name(entry_point);
    if (!name || !*name) {
        g_free(name);
        name = g_strndup(own, strcspn(own, "0123456789.")); /* an upgrade keeps the name */
    }
    g_free(own);
    return name;
}
