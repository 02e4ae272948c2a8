/* The dump of one process. */
#pragma once

#include "verbs/dump/dump.h"

/* `id` has the PID in its low bits. */
EsRecording *es_dump_process(guint64 id, const EsInterpreter *interpreter,
                             const EsDumpConfig *config, GError **error);
