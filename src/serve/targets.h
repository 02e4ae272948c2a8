/* /targets: the services, in the format of Prometheus's HTTP service discovery. */
#pragma once

#include "serve/http.h"
#include "serve/services.h"

/* `address` is the server's own, for a client that has not said what it calls the server. */
void es_targets_answer(const EsServices *services, EsRequest *request, const char *address);
