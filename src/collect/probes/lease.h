/* Being attached to one probed binary, under a lease that no other tracer of it has. */
#pragma once

#include <bpf/libbpf.h>

#include "target/image.h"

typedef struct EsLease EsLease;

EsLease *es_lease_take(const EsImage *image, const struct bpf_program *on_message,
                       const struct bpf_program *on_lease, GError **error);
void es_lease_free(EsLease *lease);

int es_lease_number(const EsLease *lease);
