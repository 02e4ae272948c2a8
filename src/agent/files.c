#include "agent/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "agent/embed.h"
#include "agent/publish.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/user.h"
#include "probes/agent/entries.h"
#include "target/cpython/layout.h"
#include "target/elf/elf_file.h"

ES_EMBED(es_embedded_preload, "agent/" EVALSNOOP_PRELOAD_FILE);
ES_EMBED(es_embedded_agent, "agent/" EVALSNOOP_AGENT_FILE);
ES_EMBED(es_embedded_musl_agent, "agent/" EVALSNOOP_MUSL_AGENT_FILE);

enum {
    HASH_DIGITS = 16,
};

typedef struct {
    const char *name, *start, *end;
} File;

enum {
    PRELOAD,
    AGENT,
    MUSL_AGENT,
    FILES
};

static const File files[FILES] = {
    {EVALSNOOP_PRELOAD_FILE, es_embedded_preload, es_embedded_preload_end},
    {EVALSNOOP_AGENT_FILE, es_embedded_agent, es_embedded_agent_end},
    {EVALSNOOP_MUSL_AGENT_FILE, es_embedded_musl_agent, es_embedded_musl_agent_end},
};

static GBytes *contents_of(const File *file)
{
    return g_bytes_new_static(file->start, (guintptr)file->end - (guintptr)file->start);
}

static char *hash_files(void)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const File *file = files; file < files + FILES; file++) {
        g_autoptr(GBytes) contents = contents_of(file);
        g_checksum_update(sum, g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
    }
    return g_strndup(g_checksum_get_string(sum), HASH_DIGITS);
}

/* Whoever can write to the folder, or to one above it, could put other code in the agent's place.
 * Above it, a sticky folder such as /tmp is safe. Parts of the path that are missing are skipped.
 * This and the next function return what is wrong, or NULL. */
static const char *check_permissions(const char *folder)
{
    uid_t uid;
    gid_t gid;
    g_autofree char *path = g_strconcat(folder, "/", NULL);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        struct stat status;
        slash[1] = '\0';
        if (stat(path, &status) != 0)
            continue;
        gboolean is_guarded = status.st_mode & S_ISVTX && strlen(path) <= strlen(folder);
        if ((status.st_uid != 0 && status.st_uid != geteuid()) ||
            (status.st_mode & (S_IWGRP | S_IWOTH) && !is_guarded))
            return "another user can change it";
        if (es_invoking_user(&uid, &gid) && !(status.st_mode & S_IXOTH))
            return "the user who ran sudo cannot read it";
    }
    return NULL;
}

static const char *unpack_into(const char *wanted, char **folder)
{
    struct statvfs mount;
    const char *fault = check_permissions(wanted);
    if (fault)
        return fault;
    if (!es_publish_folder(wanted) || !(*folder = realpath(wanted, NULL)) ||
        statvfs(*folder, &mount) != 0)
        return g_strerror(errno);
    if (strpbrk(*folder, " :$"))
        return "LD_PRELOAD cannot name a path with a space, a colon or a dollar sign";
    if (mount.f_flag & ST_NOEXEC)
        return "it is mounted noexec";
    fault = check_permissions(*folder);
    for (const File *file = files; file < files + FILES && !fault; file++) {
        g_autofree char *path = g_build_filename(*folder, file->name, NULL);
        g_autoptr(GBytes) contents = contents_of(file);
        fault = es_publish_file(path, contents) ? NULL : g_strerror(errno);
    }
    return fault;
}

static char *unpack(GError **error)
{
    const char *caches[] = {"/var/cache", g_get_user_cache_dir()};
    const char *faults[G_N_ELEMENTS(caches)];
    g_autofree char *hash = hash_files();
    for (gsize i = 0; i < G_N_ELEMENTS(caches); i++) {
        g_autofree char *wanted = g_build_filename(caches[i], "evalsnoop", hash, NULL);
        g_autofree char *folder = NULL;
        faults[i] = unpack_into(wanted, &folder);
        if (!faults[i])
            return g_steal_pointer(&folder);
    }
    es_set_error(error, ES_ERROR_FAILED,
                 "set XDG_CACHE_HOME to a folder that all can read and only you can write",
                 "cannot unpack the agent into %s/evalsnoop (%s) or %s/evalsnoop (%s)", caches[0],
                 faults[0], caches[1], faults[1]);
    return NULL;
}

static char *path_of(const File *file, GError **error)
{
    static char *folder;
    if (!folder)
        folder = unpack(error);
    return folder ? g_build_filename(folder, file->name, NULL) : NULL;
}

const char *es_agent_preload_path(GError **error)
{
    static char *path;
    if (!path)
        path = path_of(&files[PRELOAD], error);
    return path;
}

/* Alpine renames musl's library. The GNU one always has a version in its name. */
static gboolean needs_musl(const EsImage *interpreter)
{
    g_autoptr(Elf) elf = es_elf_open(interpreter->fd);
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Scn *section = elf ? es_elf_section(elf, ".dynamic", &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (name && (strcmp(name, "libc.so") == 0 || g_str_has_prefix(name, "libc.musl-")))
            return TRUE;
    }
    return FALSE;
}

static const File *agent_for(const EsImage *interpreter)
{
    return &files[needs_musl(interpreter) ? MUSL_AGENT : AGENT];
}

const EsImage *es_agent_image(const EsImage *interpreter, GError **error)
{
    g_autofree char *path = path_of(agent_for(interpreter), error);
    if (!path)
        return NULL;
    g_auto(EsFd) fd = open(path, O_RDONLY | O_CLOEXEC);
    const EsImage *image = fd < 0 ? NULL : es_image_of(fd, path);
    if (!image)
        es_set_error(error, ES_ERROR_FAILED, "check the limit on open files, and try again",
                     "cannot read %s: %s", path, fd < 0 ? g_strerror(errno) : "it has no probes");
    return image;
}

GBytes *es_agent_contents(const EsImage *interpreter)
{
    return contents_of(agent_for(interpreter));
}

gboolean es_agent_suits(const EsImage *interpreter, GError **error)
{
    static const char hint[] = "use a release of CPython 3.9 to 3.15, or free-threaded 3.14";
    if (interpreter->probes.control)
        return es_fail(error, "nothing is needed: trace it as it is",
                       "%s has probes of its own, and takes no agent", interpreter->path);
    return es_layout_of(interpreter, NULL) ||
           es_fail(error, hint, "%s is a build of %s that the agent does not know",
                   interpreter->path, interpreter->runtime);
}
