/* The person behind sudo, who runs launched commands and owns the output. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* FALSE unless this is root on behalf of somebody else. */
gboolean es_invoking_user(uid_t *uid, gid_t *gid);
