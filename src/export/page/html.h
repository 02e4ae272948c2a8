/* For a page whose rows no longer tell which service they came from. */
#pragma once

#include "recording/recording.h"

/* An entry for the `services` of a view: the totals of one service, from a recording of it alone.
 */
json_t *es_html_describe_service(const char *name, const EsRecording *recording);
