/* The dump of one process. */
#pragma once

#include "verbs/dump/dump.h"

/* `id` has the PID in its low bits. */
EsRecording *es_dump_process(guint64 id, const EsInterpreter *interpreter,
                             const EsDumpConfig *config, GError **error);

/* What the kernel says of a thread, in words. It is "ended" if the thread is gone. */
const char *es_dump_thread_state(guint pid, guint tid);
