#pragma once

#include "verbs/table.h"

typedef struct {
    const char *listen;
    const char *token_file;
    gboolean no_token;
    EsTexts hosts; /* further names that clients may call the server by */
    EsTuning tuning;
    EsDuty duty;
    gboolean has_duty; /* --duty was given, so it holds for all probes, not just the costly */
    gboolean heap;
    guint64 max_series; /* of each service */
    guint64 forget_after_ns;
} EsServeConfig;
