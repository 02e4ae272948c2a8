/* Tells the loader of the signals that others send to it or to the command that it launched.
 *
 * The loader passes its signals on to the command, unless the command was sent the same one, as by
 * the terminal or systemd. A signal handler cannot tell that, but this tracepoint can. It fires
 * even for a signal that is ignored, blocked or already pending. */
#include "bpf/relay.h"
#include "bpf/followed.bpf.h"

#include <asm/siginfo.h>

/* What the kernel passes in place of a siginfo: SEND_SIG_NOINFO and SEND_SIG_PRIV. */
#define FROM_CURRENT_TASK ((void *)0)
#define FROM_KERNEL ((void *)1)

struct task_struct___sleeps {
    unsigned long nvcsw;
} __attribute__((preserve_access_index));

const volatile __u32 command_pid;
const volatile __u64 terminal_signals; /* a bit for each number */

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 * 1024);
} signals SEC(".maps");

static __always_inline bool is_ours(struct task_struct *task, const struct es_scope *ours)
{
    __u32 pid = visible_pid(task);
    return pid == ours->tracer_pid || pid == command_pid;
}

SEC("raw_tp/signal_generate")
int BPF_PROG(on_signal, int number, siginfo_t *info, struct task_struct *task)
{
    struct es_scope *ours = get_scope();
    if (!ours || !is_ours(task, ours))
        return 0;
    struct es_signal_event event = {
        .time_ns = bpf_ktime_get_ns(),
        .number = number,
        .is_for_command = visible_pid(task) == command_pid,
    };
    int code = info == FROM_KERNEL ? SI_KERNEL : SI_USER;
    if (info != FROM_KERNEL && info != FROM_CURRENT_TASK)
        bpf_probe_read_kernel(&code, sizeof code, &info->si_code);

    if (code == SI_USER || code == SI_QUEUE || code == SI_TKILL) {
        /* What the command sends to its parent must not come back to it. */
        struct task_struct *sender = (void *)bpf_get_current_task();
        if (is_ours(sender, ours))
            return 0;
        event.sender = BPF_CORE_READ(sender, pid);
        event.sender_sleeps = BPF_CORE_READ((struct task_struct___sleeps *)sender, nvcsw);
        event.has_value = code == SI_QUEUE &&
                          !bpf_probe_read_kernel(&event.value, sizeof event.value, &info->si_value);
    } else if (code != SI_KERNEL || number >= 64 || !(terminal_signals >> number & 1)) {
        return 0; /* Faults, timers and news of children concern only the process that gets them. */
    }
    bpf_ringbuf_output(&signals, &event, sizeof event, 0);
    return 0;
}
