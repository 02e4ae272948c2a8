/* The one in-memory model of results: what was traced, the tables, and what was lost. */
#pragma once

#include <jansson.h>

#include "losses.h"
#include "recording/schema.h"

enum {
    ES_FORMAT_VERSION = 1,
    ES_PID_BITS = 22, /* the kernel's limit */
};

/* One interpreter in one process. After an exec, or when a PID is reused, there is another. */
typedef struct {
    guint64 id; /* unique across recordings, with the PID in its low bits; fits a JSON number */
    char *command;
    const char *runtime; /* interned */
} EsProcessInfo;

static inline guint es_pid_of(guint64 process_id)
{
    return process_id & ((1U << ES_PID_BITS) - 1);
}

typedef struct {
    const char *verb; /* interned */
    const char *host; /* interned */
    guint64 start_unix_ns;
    guint64 duration_ns;
    int exit_status;      /* of the command or of -p, as a shell gives it; -1 unless it has ended */
    gboolean interrupted; /* a signal ended the tracing of a command that was still running */
    json_t *settings;     /* the options that shaped the data, by name */
    GTree *processes;     /* &id -> EsProcessInfo */
    GTree *lost;          /* interned reason -> guint64, never 0 */
    GPtrArray *tables;    /* EsTable */
} EsRecording;

/* An empty recording with all the tables of `verb`. */
EsRecording *es_recording_new(const char *verb);
void es_recording_free(EsRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsRecording, es_recording_free)

/* An empty recording of the same run: all but the rows, the processes and the loss are copied. */
EsRecording *es_recording_new_like(const EsRecording *model);

/* NULL if the recording has no such table. */
EsTable *es_recording_table(const EsRecording *recording, const EsSchema *schema);

void es_recording_add_process(EsRecording *recording, guint64 id, const char *command,
                              const char *runtime);

void es_recording_lose(EsRecording *recording, EsLoss reason, guint64 count);
void es_recording_lose_named(EsRecording *recording, const char *reason, guint64 count);

void es_recording_clear_loss(EsRecording *recording, EsLoss reason);

/* The count and what it counts, in words. */
char *es_loss_text(const char *reason, guint64 count);

/* Whether every sum was scaled up from a part of the time. */
gboolean es_recording_is_scaled(const EsRecording *recording);

/* Whether an amount of this column, with so many samples behind it, is an estimate. */
gboolean es_is_estimate(const EsRecording *recording, const EsColumn *column, guint64 amount,
                        guint64 samples);
