/* Joins the feeds to the URLs. */
#pragma once

#include "session/session.h"

typedef struct EsService EsService;

/* Checks the options and takes the port, so that a mistake shows before anything is traced. */
EsService *es_service_new(const EsOptions *options, GError **error);
void es_service_free(EsService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsService, es_service_free)

/* es_service_stop() must follow, even if this fails, before the session ends. */
gboolean es_service_start(EsService *service, EsSession *session, GError **error);
void es_service_stop(EsService *service);
