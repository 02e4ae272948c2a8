#include "serve/render.h"

#include "export/view.h"

static void answer(EsRequest *request, const EsRecording *recording, const EsView *view,
                   const char *type)
{
    char *body = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&body, &size);
    view->format->write(recording, view, memory);
    fclose(memory);
    es_request_answer(request, type, body, size);
}

void es_answer_html(EsRequest *request, const EsRecording *recording)
{
    answer(request, recording, &(EsView){&es_html_format}, "text/html; charset=utf-8");
}

void es_answer_pprof(EsRequest *request, const EsRecording *recording, const char *weight)
{
    answer(request, recording, &(EsView){&es_pprof_format, .table = "stacks", .weight = weight},
           "application/octet-stream");
}
