#pragma once

#include "recording/recording.h"
#include "serve/http.h"

/* Answers with the recording as a page. */
void es_answer_html(EsRequest *request, const EsRecording *recording);

/* Answers with a pprof profile of the recording's stacks. */
void es_answer_pprof(EsRequest *request, const EsRecording *recording, const char *weight);
