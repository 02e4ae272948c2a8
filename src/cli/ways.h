/* The interpreters on this host, and the way in that is open to each, for `list` and `doctor`. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* A list with an object for each interpreter. Its "way" is "probed", "agent", "inject" or
 * "refused", and its "detail" says that in words. `hidden` gets the number of processes that could
 * not be looked into. */
json_t *es_describe_interpreters(guint *hidden);
