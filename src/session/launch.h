/* A launched command. It is forked first and held back, so that it can be followed from the start.
 * Create it before changing signals or limits: it must inherit those that evalsnoop was given. */
#pragma once

#include "target/interpreter.h"

typedef struct EsLaunch EsLaunch;

/* Probed interpreters that the command starts wait for this process to arm them: all of them, or
 * without `children` only those in the command's own process. Without `needs_probes`, an
 * interpreter waits only if it cannot be sampled until it is armed. */
EsLaunch *es_launch_new(char *const *command, gboolean needs_probes, gboolean children,
                        GError **error);

/* A command that was never released ends without running. One that was is left alone. */
void es_launch_free(EsLaunch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsLaunch, es_launch_free)

guint es_launch_pid(const EsLaunch *launch);

/* From now on no interpreter that a launched command starts waits for us to attach. */
void es_launch_end_waits(void);

/* The index of this tracer's entry in the command's EVALSNOOP_LAUNCHERS_VARIABLE. */
guint es_launcher_index(void);

/* The interpreter that a command, which may be NULL, names directly. It has no image if there is
 * none. */
EsInterpreter es_command_interpreter(char *const *command);

/* Lets the command run. */
gboolean es_launch_release(EsLaunch *launch, GError **error);

/* The status as a shell would give it, or -1 while the command is still running. */
int es_launch_status(EsLaunch *launch);
