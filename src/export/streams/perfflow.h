/* The settings of PerfFlowAspect, whose files the pfw format imitates, and the files that they
 * name. They are read from evalsnoop's own environment and never from a target's, which must not
 * choose where root writes. */
#pragma once

#include "export/streams/stream.h"

typedef struct {
    gboolean enabled;
    gboolean with_usage;
    gboolean compact;
    gboolean as_object;
    char *name;
    char *folder;
    GStrv name_fields;
    char *instance_path;
    gboolean one_file; /* -o names a file for all processes, in place of one for each */
    guint open_pid;    /* the process whose file is open */
} EsPerfflow;

/* Reads PERFFLOW_OPTIONS. */
EsPerfflow *es_perfflow_new(GError **error);
void es_perfflow_free(EsPerfflow *perfflow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsPerfflow, es_perfflow_free)

/* Makes the folder, as the invoking user, and checks that they may write there. */
gboolean es_perfflow_prepare(const EsPerfflow *perfflow, GError **error);

/* Opens the file of a process for appending, as the invoking user. */
EsStream *es_perfflow_open(const EsPerfflow *perfflow, guint pid, gboolean *is_empty,
                           GError **error);
