/* The table of output formats. A format turns a recording into bytes, and touches nothing else. */
#pragma once

#include <stdio.h>

#include "base/options.h"
#include "recording/recording.h"

/* Prints the tables of one verb as text. */
typedef void (*EsPrinter)(const EsRecording *recording, const EsOptions *options, FILE *out);

/* How the user wants to see a recording. */
typedef struct {
    const EsOptions *options;
    EsPrinter print;
} EsView;

typedef struct {
    const char *name;
    const char *suffix; /* of the files that get this format by default */
    /* The caller checks `out` for errors. */
    void (*write)(const EsRecording *recording, const EsView *view, FILE *out);
} EsFormat;

/* --output, --format and --limit */
extern const EsOption es_output_options[];

/* The format that the options ask for, by name or by the output's suffix. */
const EsFormat *es_format_choose(const EsOptions *options, const char *verb, GError **error);
