#pragma once

#include "target/interpreter.h"

/* Fails, with the remedy, unless the interpreter has probes that offer `features`. */
gboolean es_features_check(const EsInterpreter *interpreter, guint64 features, GError **error);
