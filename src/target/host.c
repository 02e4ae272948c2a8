#include "target/host.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

static gboolean has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

gboolean es_host_check_btf(GError **error)
{
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0 ||
           es_fail(error, "boot a kernel built with CONFIG_DEBUG_INFO_BTF, and mount /sys",
                   "the kernel's type information (BTF) is not at /sys/kernel/btf/vmlinux");
}

gboolean es_host_check_privileges(GError **error)
{
    if (has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return TRUE;
    return es_fail(error, "run evalsnoop as root, with sudo; a launched command still runs as you",
                   "tracing needs privileges that this process lacks (CAP_BPF and CAP_PERFMON, or "
                   "CAP_SYS_ADMIN)");
}

gboolean es_host_check_uprobes(GError **error)
{
    return access("/sys/bus/event_source/devices/uprobe/type", R_OK) == 0 ||
           es_fail(error, "boot a kernel built with CONFIG_UPROBE_EVENTS, and mount /sys",
                   "this kernel offers no uprobes");
}

gboolean es_host_has_steady_ticks(void)
{
    /* The kernel withdraws the counter from this list once it finds it unstable. */
    g_autofree char *sources = NULL;
    return g_file_get_contents("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                               &sources, NULL, NULL) &&
           strstr(sources, "tsc ");
}
