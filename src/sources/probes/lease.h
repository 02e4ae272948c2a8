/* A lease on one probed file, which no other tracer of that file has. */
#pragma once

#include <glib.h>

#include "bpf/inode.h"

typedef struct {
    int number;
    int locks;
} EsLease;

/* NULL if all are taken. */
EsLease *es_lease_take(const struct es_inode *inode);
void es_lease_free(gpointer lease);
