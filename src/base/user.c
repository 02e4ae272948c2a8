#include "base/user.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

struct EsAccount {
    uid_t uid;
    gid_t gid;
    char *name, *home; /* NULL if the host does not know the user */
    gid_t *groups;
    int group_count;
};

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

EsAccount *es_invoking_account(void)
{
    g_autofree EsAccount *account = g_new0(EsAccount, 1);
    if (!es_invoking_user(&account->uid, &account->gid))
        return NULL;
    const struct passwd *user = getpwuid(account->uid);
    if (user) {
        account->name = g_strdup(user->pw_name);
        account->home = g_strdup(user->pw_dir);
        account->groups = g_new(gid_t, NGROUPS_MAX);
        int count = NGROUPS_MAX;
        getgrouplist(account->name, account->gid, account->groups, &count);
        account->group_count = MIN(count, NGROUPS_MAX);
    }
    return g_steal_pointer(&account);
}

void es_account_free(EsAccount *account)
{
    g_free(account->name);
    g_free(account->home);
    g_free(account->groups);
    g_free(account);
}

gboolean es_account_become(const EsAccount *account)
{
    if (account->name) {
        g_setenv("HOME", account->home, TRUE);
        g_setenv("USER", account->name, TRUE);
        g_setenv("LOGNAME", account->name, TRUE);
    }
    return setgroups(account->group_count, account->groups) == 0 && setgid(account->gid) == 0 &&
           setuid(account->uid) == 0;
}
