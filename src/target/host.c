#include "target/host.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "target/arch.h"

#define UPROBE_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"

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

static long read_number(const char *path)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? strtol(text, NULL, 10) : -1;
}

/* Kernels differ in the privileges they demand, so this tries to open a disabled perf event. */
static gboolean is_event_forbidden(guint32 type)
{
    struct perf_event_attr event = {
        .type = type,
        .size = sizeof event,
        .config = type == PERF_TYPE_SOFTWARE ? PERF_COUNT_SW_DUMMY : 0,
        .disabled = 1,
    };
    g_auto(EsFd) fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 && errno == EACCES;
}

gboolean es_host_check_privileges(GError **error)
{
    if (has_capability(CAP_SYS_ADMIN))
        return TRUE;
    if (!has_capability(CAP_BPF) || !has_capability(CAP_PERFMON))
        return es_fail(error, ES_SUDO_HINT "; a launched command still runs as you",
                       "tracing needs privileges that this process lacks (CAP_SYS_ADMIN; to "
                       "sample, CAP_BPF and CAP_PERFMON may do)");
    long paranoia = read_number("/proc/sys/kernel/perf_event_paranoid");
    return paranoia <= 2 || !is_event_forbidden(PERF_TYPE_SOFTWARE) ||
           es_fail(error, "give evalsnoop CAP_SYS_ADMIN, or lower that setting to 2",
                   "kernel.perf_event_paranoid is %ld, and CAP_PERFMON does not override that",
                   paranoia);
}

gboolean es_host_check_probing(GError **error)
{
    long type = read_number(UPROBE_TYPE_FILE);
    return has_capability(CAP_SYS_ADMIN) || type < 0 || !is_event_forbidden(type) ||
           es_fail(error, NULL,
                   "this kernel attaches probes only for a process with CAP_SYS_ADMIN");
}

gboolean es_host_check_other_users(GError **error)
{
    return (has_capability(CAP_SYS_PTRACE) &&
            (has_capability(CAP_DAC_OVERRIDE) || has_capability(CAP_DAC_READ_SEARCH))) ||
           es_fail(error, ES_OTHER_USERS_HINT, "the processes of other users are out of reach");
}

gboolean es_host_check_uprobes(GError **error)
{
    return access(UPROBE_TYPE_FILE, R_OK) == 0 ||
           es_fail(error, "boot a kernel built with CONFIG_UPROBE_EVENTS, and mount /sys",
                   "this kernel offers no uprobes");
}

gboolean es_host_has_steady_ticks(void)
{
    /* The kernel withdraws the counter from this list once it finds it unstable. */
    g_autofree char *sources = NULL;
    return g_file_get_contents("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                               &sources, NULL, NULL) &&
           strstr(sources, ES_ARCH_TICK_SOURCE " ");
}
