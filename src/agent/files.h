/* The agent's files. They are embedded in this program, and unpacked for others to load. */
#pragma once

#include "target/image.h"

/* Unpacks the files, once, into a folder that every user can read and no other user can write.
 * Returns what LD_PRELOAD should name. The path holds no space or colon, and is never freed. */
const char *es_agent_preload_path(GError **error);

/* The unpacked agent that the preloaded library would load into `interpreter`. */
const EsImage *es_agent_image(const EsImage *interpreter, GError **error);

/* The contents of the agent that suits the C library of `interpreter`. */
GBytes *es_agent_contents(const EsImage *interpreter);

/* Fails, with the cause and a remedy, unless the agent is meant for this kind of interpreter. */
gboolean es_agent_suits(const EsImage *interpreter, GError **error);
