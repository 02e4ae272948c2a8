#include "agent/environment.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"

#define MARK "\nevalsnoop-environment\n"
#define HINT "name a Python interpreter, such as python3 or venv/bin/python"

enum {
    MAX_REASON_BYTES = 100, /* another program may quote the whole question */
};

/* Any Python runs this, so that one which is too old can be told so. It imports nothing from the
 * current folder. A mark sets its answer apart from whatever start-up code prints, and each path is
 * escaped as in a URL. Distributions patch `site` and `sysconfig`, which then may not agree. */
static const char question[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "import os, site, sysconfig\n"
    "read = [] if sys.flags.no_site else site.getsitepackages()\n"
    "purelib = sysconfig.get_path('purelib')\n"
    "folder = purelib if purelib in read else (read + [''])[0]\n"
    "paths = [getattr(os, 'fsencode', str)(folder)]\n"
    "for line in open('/proc/self/maps', 'rb'):\n"
    "    fields = line[:-1].split(None, 5)\n"
    "    if b'x' in fields[1] and fields[-1].startswith(b'/'):\n"
    "        paths.append(fields[-1].replace(b'\\\\012', b'\\n'))\n"
    "lines = [''.join('%%%02x' % byte for byte in bytearray(path)) for path in paths]\n"
    "sys.stdout.write('''" MARK "''' + ' '.join(lines) + '\\n')\n";

static char *run(const char *python, GError **error)
{
    const char *words[] = {python, "-B", "-c", question, NULL};
    g_autofree char *program = g_find_program_in_path(python);
    g_autofree char *output = NULL;
    g_autofree char *complaints = NULL;
    g_autoptr(GError) failure = NULL;
    if (!program || !g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                                  &output, &complaints, NULL, &failure)) {
        es_set_error(error, ES_ERROR_FAILED, HINT, "cannot run %s: %s", python,
                     failure                                   ? failure->message
                     : g_file_test(python, G_FILE_TEST_EXISTS) ? "it is not a program"
                                                               : "there is no such program");
        return NULL;
    }
    const char *answer = strstr(output, MARK);
    if (answer)
        return g_strndup(answer + strlen(MARK), strcspn(answer + strlen(MARK), "\n"));
    const char *newline = strrchr(g_strstrip(complaints), '\n');
    const char *last_line = newline ? newline + 1 : complaints;
    g_autofree char *reason = g_utf8_make_valid(last_line, strnlen(last_line, MAX_REASON_BYTES));
    es_set_error(error, ES_ERROR_FAILED, HINT, "%s does not answer as CPython does%s%s", python,
                 *reason ? ": " : "", reason);
    return NULL;
}

static const EsImage *find_interpreter(char **paths)
{
    for (; *paths; paths++) {
        g_auto(EsFd) fd = open(*paths, O_RDONLY | O_CLOEXEC);
        const EsImage *image = fd < 0 ? NULL : es_image_of(fd, *paths);
        if (image &&
            (image->cpython_runtime || image->is_pypy || g_strcmp0(image->runtime, "CPython") == 0))
            return image;
    }
    return NULL;
}

gboolean es_environment_ask(const char *python, EsEnvironment *environment, GError **error)
{
    g_autofree char *answer = run(python, error);
    if (!answer)
        return FALSE;
    g_auto(GStrv) paths = g_strsplit(answer, " ", 0);
    for (char **path = paths; *path; path++) {
        g_autofree char *escaped = *path;
        *path = g_uri_unescape_string(escaped, NULL);
        if (!*path)
            *path = g_strdup("");
    }
    if (!paths[0] || !g_path_is_absolute(paths[0]))
        return es_fail(error,
                       "start it with LD_PRELOAD instead, or trace it with `VERB -- COMMAND`",
                       "%s reads no site folder", python);
    *environment =
        (EsEnvironment){find_interpreter(paths + 1), g_strdup(paths[0]), g_strdupv(paths + 1)};
    return TRUE;
}

void es_environment_clear(EsEnvironment *environment)
{
    g_free(environment->site);
    g_strfreev(environment->mapped);
}
