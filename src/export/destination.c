#include "export/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/user.h"

gboolean es_destination_has_suffix(const char *path, const char *suffix)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".gz"))
        name[strlen(name) - strlen(".gz")] = '\0';
    return g_str_has_suffix(name, suffix);
}

int es_destination_standard_fd(const char *path)
{
    struct stat named, ours;
    if (stat(path, &named) != 0)
        return -1;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &ours) == 0 && ours.st_ino == named.st_ino && ours.st_dev == named.st_dev)
            return fd;
    return -1;
}

guint es_destination_width(int fd)
{
    const char *columns = g_getenv("COLUMNS");
    guint64 width;
    struct winsize window;
    if (columns && g_ascii_string_to_unsigned(columns, 10, 1, G_MAXUINT16, &width, NULL))
        return (guint)width;
    return ioctl(fd, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}

gboolean es_destination_fail(const char *name, int code, const char *hint, GError **error)
{
    gboolean is_expected = code == EPIPE && g_str_equal(name, ES_STANDARD_OUTPUT);
    es_set_error(error, is_expected ? ES_ERROR_NO_READER : ES_ERROR_FAILED, hint,
                 "cannot write %s: %s", name, g_strerror(code));
    return FALSE;
}

gboolean es_destination_has_room(int fd, off_t offset)
{
    return fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, 1) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

void es_destination_hand_over(int fd, const char *name)
{
    uid_t uid;
    gid_t gid;
    if (es_invoking_user(&uid, &gid) && fchown(fd, uid, gid) != 0)
        es_say("warning: %s will belong to root: %s", name, g_strerror(errno));
}
