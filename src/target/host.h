/* What tracing needs from this machine. A check changes nothing, and fails with the reason. */
#pragma once

#include "base/error.h"

gboolean es_host_check_btf(GError **error);

/* Whether we may load tracing programs and open perf events. */
gboolean es_host_check_privileges(GError **error);

/* Whether we may attach uprobes, which can take more privileges than sampling does. */
gboolean es_host_check_probing(GError **error);

/* Whether we may look into the processes of other users. */
gboolean es_host_check_other_users(GError **error);
#define ES_OTHER_USERS_HINT ES_SUDO_HINT ", or give it CAP_SYS_PTRACE and CAP_DAC_OVERRIDE"

gboolean es_host_check_uprobes(GError **error);

/* Whether the kernel itself trusts the CPU's tick counter across cores and sleep states. */
gboolean es_host_has_steady_ticks(void);
