/* Whether an interpreter has the probes that a verb needs, and what to tell the user if not. */
#pragma once

#include "session/source.h"

/* Fails, with the remedy, unless the interpreter has probes that offer `features`. */
gboolean es_features_check(const EsInterpreter *interpreter, guint64 features, GError **error);

/* Fails, with the cause and the remedy, if the agent's verdict on this interpreter is a refusal. */
gboolean es_verdict_check(const EsImage *interpreter, guint32 verdict, GError **error);
