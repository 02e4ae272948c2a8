/* What `prepare` reads: all that the program prints which it was given as a Python. An input has a
 * part for the standard output and one for the standard error. Nothing is run. */
#include <string.h>

#include "agent/environment.h"
#include "base/error.h"
#include "files.h"

static Input printed;

void make_seeds(void)
{
    ADD_SEED("hello\nevalsnoop-environment\n%2f%61%ff /bin/python3 %2fa%00b %zz\nmore");
    ADD_SEED("\nevalsnoop-environment\n\n");
    ADD_SEED("\1Traceback\n  SyntaxError: \xc3\xa9\xff\n\n");
}

static char *take_text(void)
{
    Input part = take_part(&printed);
    return g_strndup(part.size ? (const char *)part.at : "", part.size);
}

gboolean g_spawn_sync(const gchar *folder, gchar **words, gchar **environment, GSpawnFlags flags,
                      GSpawnChildSetupFunc set_up, gpointer context, gchar **output,
                      gchar **complaints, gint *status, GError **error)
{
    *output = take_text();
    *complaints = take_text();
    return TRUE;
}

void fuzz(Input *input)
{
    printed = *input;
    g_autoptr(GError) error = NULL;
    g_auto(EsEnvironment) environment = {NULL};
    fake_files((FakeFile[]){{"python3", *input}, {NULL}});
    gboolean has_answered = es_environment_ask("/bin/sh", &environment, &error);
    fake_files(NULL);
    if (has_answered)
        g_assert_true(!error && g_path_is_absolute(environment.site) && environment.mapped);
    else
        g_assert_true(g_utf8_validate(error->message, -1, NULL) &&
                      strstr(error->message, "\nhint: ") && !strchr(error->message, '\033'));
}
