/* `serve`: keeps captures running, and answers HTTP requests with what they gather. */
#pragma once

#include "serve/config.h"

/* Returns what es_run() does. */
int es_serve_run(const EsRun *run, const EsServeConfig *config, GError **error);
