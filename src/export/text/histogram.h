#pragma once

#include <stdio.h>

#include "recording/histogram.h"

/* Draws a histogram of nanoseconds, with a row for each doubling, or finer if there are few. */
void es_print_histogram(const EsHistogram *histogram, FILE *out);
