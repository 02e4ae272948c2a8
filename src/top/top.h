/* `top`: a live view in the terminal, with a tab for each verb. */
#pragma once

#include "verbs/table.h"

typedef struct {
    EsTuning tuning;
    guint64 refresh_ns;
} EsTopConfig;

/* Returns what es_run() does. */
int es_top_run(const EsRun *run, const EsTopConfig *config, GError **error);
