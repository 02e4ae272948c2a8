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

char *es_program_describe(const char *executable, const char *const *words)
{
    /* A process that sets its title overwrites the first word, and leaves fragments of the others.
     * A title may end in the interpreter's path, but then other words come before that. */
    gboolean is_launcher = names_launcher(executable) && words[0] && names_launcher(words[0]) &&
                           !strstr(words[0], " -") && !strstr(words[0], " /");
    g_autofree char *entry_point = is_launcher ? find_entry_point(words + 1) : NULL;
    g_autofree char *raw =
        g_strjoin(" ", executable, entry_point && *entry_point ? entry_point : NULL, NULL);
    return es_text_valid(raw, strlen(raw));
}

char *es_program_of(guint pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    g_autofree char *executable = g_file_read_link(link, NULL);
    if (!executable)
        return g_strdup("");
    g_auto(GStrv) words = es_proc_words(pid);
    return es_program_describe(es_proc_strip_deleted(executable), (const char *const *)words);
}
