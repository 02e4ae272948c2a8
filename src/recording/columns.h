/* Short ways to write the columns of a schema, for each verb's tables.c. */
#pragma once

#include "recording/table.h"

// clang-format off
#define TEXT(name, ...) {name, ES_COLUMN_TEXT, __VA_ARGS__}
#define NUMBER(name, ...) {name, ES_COLUMN_NUMBER, __VA_ARGS__}
#define SUM(name, ...) {name, ES_COLUMN_SUM, __VA_ARGS__}
#define FRAMES {"frames", ES_COLUMN_STACK, "Stack"}
#define PROCESS [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS, "PID"}
#define TID(...) NUMBER("tid", "TID", __VA_ARGS__)

/* The three columns of a distribution of times. `min` is the index of the first. */
#define LATENCIES(min, thing)                                        \
    [min] = {"min_ns", ES_COLUMN_MIN, "Min", "The shortest " thing "."}, \
    {"max_ns", ES_COLUMN_MAX, "Max", "The longest " thing "."},      \
    {"histogram", ES_COLUMN_HISTOGRAM, "Histogram"}

#define ESTIMATE(samples_column) .traits = ES_COLUMN_ESTIMATED, .samples = (samples_column)
#define SAMPLES_MEANING(what)                                                    \
    "How many samples " what " rests on. With n of them, it is good to about " \
    "1 part in the square root of n."
#define SAMPLES(name, title, what) \
    SUM(name, title, SAMPLES_MEANING(what), .traits = ES_COLUMN_EVIDENCE)
// clang-format on
