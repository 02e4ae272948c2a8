/* The user who ran sudo. Launched commands run as that user, and output files belong to them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* FALSE unless this is root on behalf of somebody else. */
gboolean es_invoking_user(uid_t *uid, gid_t *gid);

typedef struct EsAccount EsAccount;

/* That user's name, home and groups, or NULL if there is no such user. */
EsAccount *es_invoking_account(void);
void es_account_free(EsAccount *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsAccount, es_account_free)

/* Gives up root for good. Sets errno if it fails. */
gboolean es_account_become(const EsAccount *account);
