/* The loader's side of the memfd through which a process takes the agent. The steps are described
 * in probes/agent/bootstrap/bootstrap.h. */
#pragma once

#include "target/image.h"

typedef enum {
    ES_HANDOVER_EMPTY, /* this caller, and no other loader, must now fill it */
    ES_HANDOVER_UNDER_WAY,
    ES_HANDOVER_LOADED,
    ES_HANDOVER_ABANDONED, /* the process stopped waiting for it */
    ES_HANDOVER_FAILED,
} EsHandoverState;

/* Opens the memfd that the bootstrap has made in the process, or returns -1. */
int es_handover_open(guint pid);

/* Sets `error` if the process has failed to load it. */
EsHandoverState es_handover_state(int memfd, guint pid, GError **error);

gboolean es_handover_fill(int memfd, GBytes *agent, GError **error);

/* The image of a memfd that is filled, or NULL. */
const EsImage *es_handover_image(int memfd);

/* Lets the process load it. */
void es_handover_release(int memfd);

/* Opens, for reading, an agent that the process has loaded in this way, or returns -1. */
int es_handover_open_loaded(guint pid);
