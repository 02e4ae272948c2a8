/* A lease on one probed file, which no other tracer of that file has. */
#pragma once

#include "sources/uprobes/attachments.h"

/* Sets the attachment's `lease` and `lease_locks`. FALSE if all leases on its file are taken. */
gboolean es_lease_take(EsAttachment *attachment);
