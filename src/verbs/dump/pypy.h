/* The dump of one PyPy process. It has threads only. */
#pragma once

#include "verbs/dump/dump.h"

gboolean es_dump_check_pypy(const EsInterpreter *interpreter, const EsDumpConfig *config,
                            GError **error);

/* Like es_dump_process(). */
EsRecording *es_dump_pypy(guint64 id, const EsInterpreter *interpreter, const EsDumpConfig *config,
                          GError **error);
