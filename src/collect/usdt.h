/* Attaching to the USDT probes of a file that may be damaged, or may change meanwhile. */
#pragma once

#include <bpf/libbpf.h>

#include "target/image.h"

/* Attaches to the file and not to a PID, so that forks are covered from their first moment. NULL,
 * with errno set, on failure. */
struct bpf_link *es_usdt_attach(const struct bpf_program *program, const EsImage *image,
                                const char *provider, const char *name, guint64 cookie);

/* Between these two, what a mapped file has lost by shrinking reads as zeros. */
void es_guard_mappings(void);
void es_unguard_mappings(void);
