/* `dump` shows what every thread, task and greenlet is doing now. It only reads memory. */
#pragma once

#include "verbs/verb.h"

extern const EsVerb es_dump_verb;

typedef struct {
    EsConfig common;
    gboolean native;
    const char *label; /* the name of a ContextVar, or NULL */
} EsDumpConfig;

/* These three have the same columns, and a row for each thread, task or greenlet. */
extern const EsSchema es_dump_threads_schema, es_dump_tasks_schema, es_dump_greenlets_schema;
enum {
    ES_DUMP_NAME = 1,
    ES_DUMP_ID,
    ES_DUMP_TID,
    ES_DUMP_STATE,
    ES_DUMP_LABEL,
    ES_DUMP_FRAMES,
    ES_DUMP_MARK, /* for a thread, whether it holds the GIL; for a task, its cycle */
    ES_DUMP_COUNT,
};

/* A greenlet has no mark. */
enum {
    ES_DUMP_GREENLET_COUNT = ES_DUMP_MARK,
};

extern const EsSchema es_dump_awaits_schema;
enum {
    ES_AWAIT_WAITER = 1,
    ES_AWAIT_AWAITED,
    ES_AWAIT_COUNT,
};

extern const EsSchema es_dump_source_schema;
enum {
    ES_DUMP_SOURCE_FILE = 1,
    ES_DUMP_SOURCE_LINE,
    ES_DUMP_SOURCE_TEXT,
    ES_DUMP_SOURCE_CHANGED,
    ES_DUMP_SOURCE_COUNT,
};

/* From collect.c and text.c, for verb.c. */
extern const EsNeed es_dump_needs[];
EsRecording *es_dump_look(const EsScope *scope, const EsConfig *config, GError **error);
void es_print_dump(const EsText *text);
void es_dump_extend_guide(const EsRecording *recording, json_t *guide);
