/* Threads that were blocked before tracing began. They may never run again, as in a deadlock, so
 * the loader walks their stacks itself and opens their waits. */
#pragma once

#include <bpf/libbpf.h>

#include "sources/sampler/stacks.h"

/* `iterator` is the program list_sleepers, and `waiting` the map of that name. */
gboolean es_add_sleepers(EsRecording *losses, gboolean native, EsStacks *stacks, guint64 process_id,
                         const struct es_target *target, const struct bpf_program *iterator,
                         int waiting, GError **error);
