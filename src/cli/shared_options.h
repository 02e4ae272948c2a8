/* The options that several commands have. */
#pragma once

#include "cli/command.h"

#define ES_TARGETS "-p PID | --service NAME | --cgroup PATH | --all | -- COMMAND [ARG...]"

/* These fill an EsRun: its scope and duration, and its interval. */
extern const EsOption es_run_options[], es_interval_options[];

/* Fails unless exactly one target is named, and else completes the scope. With
 * `is_wide_by_default`, no target means --all. */
gboolean es_check_target(const EsParser *parser, EsRun *run, gboolean is_wide_by_default,
                         GError **error);

/* Frees the settings and the plans of an EsRun. */
void es_run_clear(gpointer run);

/* The tracing verb that the value of `option` names. Fails with the list of all. */
const EsVerb *es_verb_choose(const char *option, const char *name, GError **error);

/* For a command that makes no recording: binds --format to a `const char *`, "text" or "json". */
void es_bind_text_or_json(const EsCommand *command, EsParser *parser, void *format);

/* For a command that takes neither operands nor a command to launch. */
gboolean es_check_no_operands(EsParser *parser, void *values, GError **error);
