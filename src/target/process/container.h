/* The names of a process's container and pod, from files alone: no daemon is asked. */
#pragma once

#include <glib.h>

/* Each is NULL if no file tells it, and may hold any bytes. */
typedef struct {
    char *name, *pod, *namespace;
    gboolean is_kubernetes; /* so `name` is from a pod's specification, and is no random one */
} EsContainer;

/* `cgroups` is the text of /proc/PID/cgroup. */
EsContainer es_container_of(guint pid, const char *cgroups);
void es_container_clear(EsContainer *container);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsContainer, es_container_clear)
