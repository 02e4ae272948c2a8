/* The text report: a heading, the verb's own tables, and what was lost. */
#pragma once

#include "export/format.h"

void es_write_text(const EsRecording *recording, const EsView *view, FILE *out);

/* One line for each kind of loss, after `prefix`. */
void es_print_loss(const EsRecording *recording, const char *prefix, FILE *out);

/* The EsPrinter of each verb, in text_VERB.c. */
void es_print_opcodes(const EsText *text);
void es_print_allocs(const EsText *text);
void es_print_calls(const EsText *text);
void es_print_trace(const EsText *text);
void es_print_lines(const EsText *text);
void es_print_gc(const EsText *text);
void es_print_gil(const EsText *text);
void es_print_profile(const EsText *text);

/* The values of --sort. */
extern const char *const es_allocs_orders[];
extern const char *const es_calls_orders[];
extern const char *const es_trace_orders[];
