/* The user who ran sudo. Launched commands run as that user, and output files belong to them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* FALSE unless this is root on behalf of somebody else. */
gboolean es_invoking_user(uid_t *uid, gid_t *gid);
