/* The service that a process belongs to, and where it runs. target/process/service.h finds it. */
#pragma once

#include "base/pool.h"

/* Each text is interned and held, so equal texts are equal pointers. It is empty if unknown. */
typedef struct {
    const char *name; /* empty only in a recording from before there were services */
    const char *pod, *namespace, *container;
} EsService;

/* Returns a copy, which holds the texts until it is cleared. */
static inline EsService es_service_copy(const EsService *service)
{
    return (EsService){es_text_hold(service->name), es_text_hold(service->pod),
                       es_text_hold(service->namespace), es_text_hold(service->container)};
}

static inline void es_service_clear(EsService *service)
{
    es_text_release(service->name);
    es_text_release(service->pod);
    es_text_release(service->namespace);
    es_text_release(service->container);
    *service = (EsService){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsService, es_service_clear)

static inline void es_service_set(EsService *service, const EsService *to)
{
    EsService copy = es_service_copy(to);
    es_service_clear(service);
    *service = copy;
}
