#include "serve/render.h"

#include "export/writers.h"

typedef void (*Writer)(const EsRecording *recording, const EsView *view, FILE *out);

static void answer(EsRequest *request, const EsRecording *recording, const char *weight,
                   Writer write, const char *type)
{
    g_autoptr(EsOptions) options =
        es_options_parse("serve", (const EsOption *const[]){es_output_options, NULL},
                         (char *const[]){"--table=stacks", "--weight", (char *)weight, NULL}, NULL);
    char *body = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&body, &size);
    write(recording, &(EsView){options}, memory);
    fclose(memory);
    es_request_answer(request, type, body, size);
}

void es_answer_html(EsRequest *request, const EsRecording *recording)
{
    answer(request, recording, "cpu_ns", es_write_html, "text/html; charset=utf-8");
}

void es_answer_pprof(EsRequest *request, const EsRecording *recording, const char *weight)
{
    answer(request, recording, weight, es_write_pprof, "application/octet-stream");
}
