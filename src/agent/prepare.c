#include "agent/prepare.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/environment.h"
#include "agent/files.h"
#include "agent/publish.h"
#include "base/error.h"
#include "probes/agent/entries.h"
#include "target/pypy/layout.h"

/* With a dot in its name, nothing takes the agent for a module that can be imported. */
#define AGENT_NAME "evalsnoop.agent.so"
#define HOOK_NAME "evalsnoop.agent.pth"
#define OWN_FOLDER_NOTE "# This folder was made for it.\n"

/* The four modules are loaded before any .pth file is read, and by then its folder is on the path.
 * So the environment can be moved. Such a line has no room for a `try` of its own. A subinterpreter
 * reads it again, and there CPython would print the error with which the agent ends its loading. */
static GBytes *write_hook(gboolean owns_folder)
{
    GString *text = g_string_new("# `evalsnoop prepare` wrote this, and `--undo` removes it.\n");
    g_string_append(text, owns_folder ? OWN_FOLDER_NOTE : "");
    g_string_append(text, "import _imp, _thread, os, sys; "
                          "exec(\"try: is_main() and load(spec(name='" EVALSNOOP_AGENT_MODULE
                          "', origin=next(filter(exists, (folder + '/" AGENT_NAME
                          "' for folder in path[::-1])))))\\nexcept Exception: pass\", "
                          "{'load': _imp.create_dynamic, 'spec': type(sys.implementation), "
                          "'is_main': getattr(_thread, '_is_main_interpreter', lambda: True), "
                          "'exists': os.path.exists, 'path': sys.path})\n");
    return g_string_free_to_bytes(text);
}

static gboolean owns_folder(const char *hook)
{
    g_autofree char *text = NULL;
    return g_file_test(hook, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(hook, &text, NULL, NULL) && strstr(text, OWN_FOLDER_NOTE);
}

static gboolean cannot_change(const char *site, GError **error)
{
    const char *hint = NULL;
    if (errno == EACCES || errno == EPERM)
        hint = "run this as a user who can write there, or prepare a virtual environment";
    else if (errno == EROFS)
        hint = "start the program with evalsnoop's preload.so in LD_PRELOAD, or trace it with "
               "--inject";
    return es_fail(error, hint, "cannot write to %s: %s", site, g_strerror(errno));
}

static gboolean install(const EsEnvironment *environment, GError **error)
{
    const char *site = environment->site;
    g_autofree char *agent = g_build_filename(site, AGENT_NAME, NULL);
    g_autofree char *hook = g_build_filename(site, HOOK_NAME, NULL);
    g_autoptr(GBytes) code = es_agent_contents(environment->image);
    g_autoptr(GBytes) text = write_hook(access(site, F_OK) != 0 || owns_folder(hook));
    return (es_publish_folder(site) && es_publish_file(agent, code) &&
            es_publish_file(hook, text)) ||
           cannot_change(site, error);
}

static gboolean uninstall(const char *site, gboolean *was_prepared, GError **error)
{
    g_autofree char *agent = g_build_filename(site, AGENT_NAME, NULL);
    g_autofree char *hook = g_build_filename(site, HOOK_NAME, NULL);
    const char *paths[] = {hook, agent};
    gboolean is_ours = owns_folder(hook);
    *was_prepared = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (unlink(paths[i]) == 0)
            *was_prepared = TRUE;
        else if (errno != ENOENT)
            return cannot_change(site, error);
    }
    /* This fails, as it should, if something else has been installed there since. */
    if (is_ours)
        rmdir(site);
    return TRUE;
}

/* The hook is silent about any failure, so this is the only chance to report one. */
static gboolean check_loaded(const char *python, const char *site, GError **error)
{
    g_auto(EsEnvironment) after = {NULL};
    if (!es_environment_ask(python, &after, error))
        return FALSE;
    for (char **path = after.mapped; *path; path++)
        if (g_str_has_suffix(*path, "/" AGENT_NAME))
            return TRUE;
    return es_fail(error,
                   "check that it reads .pth files, and that the folder is not mounted noexec",
                   "%s does not load the agent from %s", python, site);
}

char *es_prepare(const char *python, gboolean *needs_nothing, GError **error)
{
    g_auto(EsEnvironment) environment = {NULL};
    if (!es_environment_ask(python, &environment, error))
        return NULL;
    if (!environment.image) {
        es_set_error(error, ES_ERROR_FAILED, "the agent is for CPython 3.9 to 3.15",
                     "%s is not CPython", python);
        return NULL;
    }
    *needs_nothing = environment.image->is_pypy;
    if (*needs_nothing)
        return es_pypy_layout_of(environment.image, error) ? g_steal_pointer(&environment.site)
                                                           : NULL;
    if (!es_agent_suits(environment.image, error) || !install(&environment, error))
        return NULL;
    if (check_loaded(python, environment.site, error))
        return g_steal_pointer(&environment.site);
    uninstall(environment.site, &(gboolean){FALSE}, NULL);
    return NULL;
}

char *es_unprepare(const char *python, gboolean *was_prepared, GError **error)
{
    g_auto(EsEnvironment) environment = {NULL};
    return es_environment_ask(python, &environment, error) &&
                   uninstall(environment.site, was_prepared, error)
               ? g_steal_pointer(&environment.site)
               : NULL;
}
