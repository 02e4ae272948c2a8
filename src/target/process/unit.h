/* The systemd unit that a process runs in, as the name of a service. */
#pragma once

#include <glib.h>

/* Both are texts of /proc/PID/cgroup: the process's, and the tracer's. Returns the unit's name
 * without ".service", or NULL if it is in none that stands for one service. */
char *es_systemd_unit_of(const char *cgroups, const char *own_cgroups);
