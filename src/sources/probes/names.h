/* The names that interpreters have sent, by id. */
#pragma once

#include "bpf/batches.h"
#include "recording/recording.h"

/* Texts are interned. A pointer to an EsName is valid only until the next name is added. */
typedef struct {
    guint64 id;
    const char *name; /* for a file, its stamp */
    const char *file; /* for a type its module, and for an opcode its family */
    guint32 line;
    guint tid;          /* of a thread, as the tracer sees it */
    guint64 process;    /* that sent it first */
    EsStack *stack;     /* of a stack; else NULL */
    gboolean is_orphan; /* it is a thread's, whose process had ended at the latest look */
    GList recency;      /* a thread's link in the list of those used lately */
} EsName;

typedef struct EsNames EsNames;

/* A target can invent names without end, so no more than `capacity` are kept. */
EsNames *es_names_new(guint capacity, gboolean hides_arguments);
void es_names_free(EsNames *names);

/* `item` should hold a struct evalsnoop_name. It comes from the target, so that is checked. */
void es_names_add(EsNames *names, const struct es_forwarded *item, EsRecording *recording);

/* For a thread that has not named itself. If `name` is NULL, the kernel's is used. */
const EsName *es_names_add_thread(EsNames *names, guint64 id, guint64 process, guint tid,
                                  const char *name, const char *kernel_name);

/* Now and then drops the threads of processes that are long gone from `followed`, a set of ids. */
void es_names_forget_ended(EsNames *names, GHashTable *followed);

/* NULL if it has not arrived. */
const EsName *es_names_known(const EsNames *names, guint64 id);

/* Never NULL: a stack that has not arrived gets a stand-in, which counts as a loss. */
const EsStack *es_names_stack(EsNames *names, guint64 id, EsRecording *recording);

/* Never NULL: an id with no name gets a stand-in, which counts as a loss. */
const EsName *es_names_find(EsNames *names, guint64 id, EsRecording *recording);
