/* The writers in the table of formats. Each has a file of its own. */
#pragma once

#include "export/format.h"

void es_write_callgrind(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_csv(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_folded(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_html(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_lcov(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_pprof(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_pstats(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_pystats(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_speedscope(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_svg(const EsRecording *recording, const EsView *view, FILE *out);
void es_write_vmprof(const EsRecording *recording, const EsView *view, FILE *out);

gboolean es_check_lcov(const EsRecording *recording, GError **error);
gboolean es_check_vmprof(const EsRecording *recording, GError **error);
