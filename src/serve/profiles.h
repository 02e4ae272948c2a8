/* The profiles under /debug/pprof/, which follow the conventions of Go's net/http/pprof. */
#pragma once

#include "serve/captures.h"
#include "serve/query.h"

typedef struct EsProfiles EsProfiles;

EsProfiles *es_profiles_new(const EsServeConfig *config, EsSession *session, EsCaptures *captures,
                            EsServices *services);

/* Requests that are still waiting get what has been gathered so far. */
void es_profiles_free(EsProfiles *profiles);

/* Takes in one part of what a capture has gathered. */
void es_profiles_add(EsProfiles *profiles, const EsRecording *part);

/* `name` is what follows /debug/pprof/ in the path. */
void es_profiles_answer(EsProfiles *profiles, EsRequest *request, const char *name,
                        const EsQuery *query);
