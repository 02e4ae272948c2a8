/* Attaching to the USDT probes of a file that may be damaged, or may change meanwhile. These attach
 * to the file and not to a PID, so that forks are covered from their first moment. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* Adds a link for each site of the probe to `links`. Fails with errno set. With no `cookie`, the
 * program can call first_argument() of bpf/probe_argument.h. */
gboolean es_usdt_attach(const struct bpf_program *program, int fd, const char *provider,
                        const char *name, const guint64 *cookie, GPtrArray *links);

gboolean es_usdt_exists(int fd, const char *provider, const char *name);

/* Reads an argument as a probe's note gives it, into the cookie that first_argument() takes. */
gboolean es_usdt_parse_argument(const char *text, guint64 *cookie);
