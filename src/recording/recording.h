/* The one in-memory model of results: what was traced, the tables, and what was lost. */
#pragma once

#include <jansson.h>

#include "losses.h"
#include "recording/service_info.h"
#include "recording/table.h"

enum {
    ES_FORMAT_VERSION = 1,
    ES_PID_BITS = 22, /* the kernel's limit */
};

/* One interpreter in one process. After an exec, or when a PID is reused, there is another. */
typedef struct {
    guint64 id; /* unique across recordings, with the PID in its low bits; fits a JSON number */
    char *command;
    const char *runtime;  /* interned */
    gboolean has_agent;   /* it is stock, and its probes are the agent's */
    gboolean is_unprobed; /* it was traced from outside, so figures that take probes are unknown */
    gboolean lacks_gil;   /* it is free-threaded, and its GIL is off */
    EsService service;    /* change it with es_service_set() */
} EsProcessInfo;

static inline guint es_pid_of(guint64 process_id)
{
    return process_id & ((1U << ES_PID_BITS) - 1);
}

typedef struct EsRecording EsRecording;

/* What the recordings of one verb hold. */
typedef struct EsContents {
    const char *verb;
    const char *title;
    const EsSchema *schemas[8];          /* NULL-terminated */
    const struct EsPresenter *presenter; /* how they are shown; see export/view.h */
    guint rows_per_entry; /* its tables hold --max-entries times this many rows; 0 means 1 */
    /* Optional: a sentence on what these processes could not give, or NULL. That is no loss. */
    const char *(*note)(const EsRecording *recording);
    /* Optional, for tables that keep only their best rows: drops the others, after a merge. */
    void (*trim)(EsRecording *recording);
    /* Optional, for a verb with a flag that makes it measure less: the flag's name, and what its
     * recordings then hold. Those tables are the first of these, with their first columns only. */
    const char *reducing_flag;
    const struct EsContents *reduced;
    const char *label; /* of such reduced contents: the verb and the flag, for messages */
} EsContents;

static inline const char *es_contents_label(const EsContents *contents)
{
    return contents->label ? contents->label : contents->verb;
}

/* What a recording of that verb holds, if it has these settings. */
const EsContents *es_contents_under(const EsContents *contents, const json_t *settings);

/* Whether any of its tables passes the test. */
gboolean es_contents_have(const EsContents *contents, gboolean (*test)(const EsSchema *schema));

/* The contents of a recording of several verbs: no tables of its own, and a part for each verb. */
extern const EsContents es_record_contents;

struct EsRecording {
    const EsContents *contents;
    const char *host; /* interned */
    guint64 start_unix_ns;
    guint64 duration_ns;
    int exit_status;      /* of the command or of -p, as a shell gives it; -1 unless it has ended */
    gboolean interrupted; /* a signal ended the tracing of a command that was still running */
    json_t *settings;     /* the options that shaped the data, by name */
    GTree *processes;     /* &id -> EsProcessInfo */
    GTree *lost;          /* interned reason -> guint64, never 0 */
    GPtrArray *tables;    /* EsTable */
    GPtrArray *parts;     /* an EsRecording for each verb, if it is of several */
    const EsColumn *compared; /* in the result of `diff`: the figure that was compared */
};

/* An empty recording with all the tables of `contents`. */
EsRecording *es_recording_new(const EsContents *contents);
void es_recording_free(EsRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsRecording, es_recording_free)

/* An empty recording of the same run: it lacks the rows, parts, processes and loss. */
EsRecording *es_recording_new_like(const EsRecording *model);

/* Drops what the verb's `reducing_flag` would have left out. The settings stay as they are. */
void es_recording_reduce(EsRecording *recording);

/* NULL if the recording has no such table, or no part of that verb. */
EsTable *es_recording_table(const EsRecording *recording, const EsSchema *schema);
const EsTable *es_recording_table_named(const EsRecording *recording, const char *name);
EsRecording *es_recording_part(const EsRecording *recording, const EsContents *contents);

EsProcessInfo *es_recording_add_process(EsRecording *recording, guint64 id, const char *command,
                                        const char *runtime);
void es_recording_copy_process(EsRecording *recording, const EsProcessInfo *process);

/* How many of its processes are unprobed. */
guint es_recording_count_unprobed(const EsRecording *recording);

/* Whether it was made with -f. */
gboolean es_recording_is_under(const EsRecording *recording);

/* Whether a cell is 0 only because its process is unprobed, or -f rules the figure out, or as its
 * column's `known_if` says. In a row of all processes together, any of them will do. */
gboolean es_is_unknown(const EsRecording *recording, const EsColumn *column, const EsCell *row,
                       EsCell cell);

/* What its contents' note() says, or NULL. */
const char *es_recording_note(const EsRecording *recording);

void es_recording_lose(EsRecording *recording, EsLoss reason, guint64 count);
void es_recording_lose_named(EsRecording *recording, const char *reason, guint64 count);

/* The name of a reason, as recordings have it. */
const char *es_loss_key(EsLoss reason);

guint64 es_recording_loss(const EsRecording *recording, EsLoss reason);
void es_recording_clear_loss(EsRecording *recording, EsLoss reason);

/* Says in words that `count` things were lost for this reason. The caller frees it. */
char *es_loss_text(const char *reason, guint64 count);

/* Whether an amount of this column, with so many samples behind it, is an estimate. Every sum is
 * one if --duty traced only some of the time, since the sums were then scaled up. So is every
 * time if the setting "estimated" says so. */
gboolean es_is_estimate(const EsRecording *recording, const EsColumn *column, guint64 amount,
                        guint64 samples);
