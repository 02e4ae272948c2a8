/* The common terminals, for a host that has no terminfo database. ncurses takes a whole description
 * in place of a folder's name in TERMINFO. That is set only while ncurses looks, so that a launched
 * command does not inherit it. */
#include <curses.h>
#include <string.h>
#include <term.h>

#include "agent/embed.h"

/* Each line has a name, a space and a description. */
ES_EMBED(es_embedded_terminals, "terminals.txt");

int __real_setupterm(const char *name, int fd, int *status);
WINDOW *__real_initscr(void);

static char *description; /* ours, once the host has turned out to have none */

static char *describe(const char *name)
{
    g_autofree char *all =
        g_strndup(es_embedded_terminals, ES_EMBEDDED_SIZE(es_embedded_terminals));
    g_auto(GStrv) entries = g_strsplit(all, "\n", 0);
    g_autofree char *start = g_strconcat(name, " ", NULL);
    for (char **entry = entries; name && *entry; entry++)
        if (g_str_has_prefix(*entry, start))
            return g_strdup(*entry + strlen(start));
    return NULL;
}

/* Returns the value before. NULL stands for none. */
static char *swap_terminfo(const char *value)
{
    char *before = g_strdup(g_getenv("TERMINFO"));
    if (value)
        g_setenv("TERMINFO", value, TRUE);
    else
        g_unsetenv("TERMINFO");
    return before;
}

int __wrap_setupterm(const char *name, int fd, int *status)
{
    if (__real_setupterm(name, fd, status) == OK)
        return OK;
    description = describe(name ? name : g_getenv("TERM"));
    if (!description)
        return ERR;
    g_autofree char *before = swap_terminfo(description);
    int result = __real_setupterm(name, fd, status);
    g_free(swap_terminfo(before));
    return result;
}

WINDOW *__wrap_initscr(void)
{
    if (!description)
        return __real_initscr();
    g_autofree char *before = swap_terminfo(description);
    WINDOW *window = __real_initscr();
    g_free(swap_terminfo(before));
    return window;
}
