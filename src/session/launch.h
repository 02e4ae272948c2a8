/* A launched command. It is forked first and held back, so that it can be followed from the start.
 * Create it before changing signals or limits: it must inherit those that evalsnoop was given. */
#pragma once

#include "target/interpreter.h"

typedef struct EsLaunch EsLaunch;

typedef enum {
    /* Interpreters with probes wait for this process to arm them. Without this, one waits only if
     * it cannot be sampled until it is armed. */
    ES_LAUNCH_FOR_PROBES = 1 << 0,
    ES_LAUNCH_WITH_CHILDREN = 1 << 1, /* not only those in the command's own process wait */
    ES_LAUNCH_WITH_AGENT = 1 << 2,    /* stock interpreters load the agent */
} EsLaunchFlags;

EsLaunch *es_launch_new(char *const *command, EsLaunchFlags flags, GError **error);

/* A command that was never released ends without running. One that was is left alone. */
void es_launch_free(EsLaunch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsLaunch, es_launch_free)

guint es_launch_pid(const EsLaunch *launch);

/* From now on no interpreter that a launched command starts waits for us to attach. */
void es_launch_end_waits(void);

/* The index of this tracer's entry in the command's EVALSNOOP_LAUNCHERS_VARIABLE. */
guint es_launcher_index(void);

/* The interpreter that a command, which may be NULL, names directly. It has no image if there is
 * none. If it is going to load the agent, that is its provider. */
EsInterpreter es_command_interpreter(char *const *command);

/* Lets the command run. */
gboolean es_launch_release(EsLaunch *launch, GError **error);

/* The status as a shell would give it, or -1 while the command is still running. */
int es_launch_status(EsLaunch *launch);
