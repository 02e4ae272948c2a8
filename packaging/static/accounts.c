/* Without its plug-ins, glibc knows only the users of /etc/passwd. The user who ran sudo may come
 * from LDAP or systemd, and a launched command must still get that user's home and groups. So the
 * host's own programs are asked first. Where there are none, the files are all that there is. */
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

struct passwd *__real_getpwuid(uid_t uid);
int __real_getgrouplist(const char *name, gid_t gid, gid_t *groups, int *count);

/* What the program prints, or NULL if it fails. We are root, so PATH has no say. */
static char *ask(const char *program, const char *option, const char *subject)
{
    static const char *const folders[] = {"/usr/bin", "/bin", "/run/current-system/sw/bin"};
    for (gsize i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], program, NULL);
        g_autofree char *output = NULL;
        const char *words[] = {path, option, "--", subject, NULL};
        int status;
        if (g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                         &output, NULL, &status, NULL))
            return status == 0 && *output ? g_steal_pointer(&output) : NULL;
    }
    return NULL;
}

struct passwd *__wrap_getpwuid(uid_t uid)
{
    g_autofree char *number = g_strdup_printf("%u", uid);
    g_autofree char *line = ask("getent", "passwd", number);
    FILE *stream = line ? fmemopen(line, strlen(line), "r") : NULL;
    if (!stream)
        return __real_getpwuid(uid);
    struct passwd *user = fgetpwent(stream);
    fclose(stream);
    return user;
}

int __wrap_getgrouplist(const char *name, gid_t gid, gid_t *groups, int *count)
{
    g_autofree char *line = ask("id", "-G", name);
    if (!line)
        return __real_getgrouplist(name, gid, groups, count);
    g_auto(GStrv) numbers = g_strsplit(g_strstrip(line), " ", 0);
    int room = *count;
    *count = 0;
    for (char **number = numbers; *number; number++) {
        guint64 group;
        if (!g_ascii_string_to_unsigned(*number, 10, 0, G_MAXUINT32, &group, NULL))
            continue;
        if (*count < room)
            groups[*count] = (gid_t)group;
        ++*count;
    }
    return *count <= room ? *count : -1;
}
