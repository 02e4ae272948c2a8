#include "base/user.h"

#include <unistd.h>

static gboolean read_id(const char *variable, guint32 *id)
{
    const char *text = g_getenv(variable);
    guint64 number;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, &number, NULL))
        return FALSE;
    *id = (guint32)number;
    return TRUE;
}

gboolean es_invoking_user(uid_t *uid, gid_t *gid)
{
    return geteuid() == 0 && read_id("SUDO_UID", uid) && read_id("SUDO_GID", gid) && *uid != 0;
}
