/* `top` needs a UTF-8 locale for names beyond ASCII, and a host with another C library, or with
 * none, has no locale that glibc can read. So this file carries one. glibc loads a locale only from
 * a folder, which exists here for just as long as that takes. */
#include <glib/gstdio.h>
#include <locale.h>
#include <stdlib.h>

#include "agent/embed.h"

ES_EMBED(es_embedded_ctype, "LC_CTYPE");

char *__real_setlocale(int category, const char *name);

static gboolean wants_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *name = g_getenv(variables[i]);
        if (name && *name)
            return g_regex_match_simple("utf-?8", name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    }
    return FALSE;
}

static char *load_from(const char *parent, const char *name)
{
    g_autofree char *saved = g_strdup(g_getenv("LOCPATH"));
    g_setenv("LOCPATH", parent, TRUE);
    char *loaded = __real_setlocale(LC_CTYPE, name);
    if (saved)
        g_setenv("LOCPATH", saved, TRUE);
    else
        g_unsetenv("LOCPATH");
    return loaded;
}

static char *load_ours_through(const char *parent)
{
    g_autofree char *folder = g_build_filename(parent, "evalsnoop-XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return NULL;
    g_autofree char *name = g_path_get_basename(folder);
    g_autofree char *file = g_build_filename(folder, "LC_CTYPE", NULL);
    gboolean is_written =
        g_file_set_contents(file, es_embedded_ctype, ES_EMBEDDED_SIZE(es_embedded_ctype), NULL);
    char *loaded = is_written ? load_from(parent, name) : NULL;
    g_unlink(file);
    g_rmdir(folder);
    return loaded;
}

char *__wrap_setlocale(int category, const char *name)
{
    if (category != LC_CTYPE || !name || *name)
        return __real_setlocale(category, name);
    /* Any other character set would need one of glibc's plug-ins. */
    if (!wants_utf8())
        return __real_setlocale(category, "C");
    char *loaded = __real_setlocale(category, name);
    /* A container with a read-only root still has /dev/shm. */
    const char *parents[] = {"/dev/shm", "/tmp"};
    for (gsize i = 0; i < G_N_ELEMENTS(parents) && !loaded; i++)
        loaded = load_ours_through(parents[i]);
    return loaded;
}
