/* The names that interpreters have sent, by id. */
#pragma once

#include "bpf/batches.h"
#include "recording/recording.h"

/* Texts are interned. The rest is good until the next name arrives. */
typedef struct {
    guint64 id;
    const char *name;
    const char *file; /* a type's module; an opcode's family; for a file, `name` is its stamp */
    guint32 line;
    guint tid;       /* of a thread, as the tracer sees it */
    guint64 process; /* that sent it first */
    EsStack *stack;  /* of a stack; else NULL */
    GList recency;
} EsName;

typedef struct EsNames EsNames;

/* A target can invent names without end, so no more than `capacity` are kept. */
EsNames *es_names_new(guint capacity, gboolean hides_arguments);
void es_names_free(EsNames *names);

/* A notice that claims to hold a struct evalsnoop_name. */
void es_names_add(EsNames *names, const struct es_forwarded *notice, EsRecording *recording);

/* For a thread that has not named itself. If `name` is NULL, the kernel's is used. */
const EsName *es_names_add_thread(EsNames *names, guint64 id, guint64 process, guint tid,
                                  const char *name, const char *kernel_name);

/* NULL if it has not arrived. */
const EsName *es_names_known(const EsNames *names, guint64 id);

/* Never NULL: a stack that has not arrived gets a stand-in, which counts as a loss. */
const EsStack *es_names_stack(EsNames *names, guint64 id, EsRecording *recording);

/* Never NULL: an id with no name gets a stand-in, which counts as a loss. */
const EsName *es_names_find(EsNames *names, guint64 id, EsRecording *recording);
