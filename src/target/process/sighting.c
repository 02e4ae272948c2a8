#include "target/process/sighting.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "target/arch.h"
#include "target/process/proc.h"

enum {
    PERIOD_NS = 50000,
    PATIENCE_MS = 250,
    RING_BYTES = 2 * ES_SIGHTING_BYTES,
};

typedef struct {
    struct perf_event_header header;
    guint64 abi, sp, ip;
    guint64 room;
    guint8 stack[ES_SIGHTING_BYTES];
    guint64 size;
} Sample;

static int open_event(guint tid, gboolean only_user)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = ES_ARCH_PERF_SP_AND_IP,
        .sample_stack_user = ES_SIGHTING_BYTES,
        .disabled = 1,
        .exclude_kernel = only_user != FALSE,
        .wakeup_events = 1,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static gboolean take_halted(guint pid, guint tid, EsSighting *sighting)
{
    EsThreadHalt halt;
    if (!es_proc_thread_halt(pid, tid, &halt))
        return FALSE;
    sighting->sp = halt.sp;
    sighting->ip = halt.ip;
    sighting->size = 0;
    return TRUE;
}

static gboolean copy_sample(const struct perf_event_mmap_page *ring, EsSighting *sighting)
{
    const Sample *sample = (const Sample *)((const char *)ring + ring->data_offset);
    if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) < sizeof *sample ||
        sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof *sample)
        return FALSE;
    sighting->sp = sample->sp;
    sighting->ip = sample->ip;
    sighting->size = MIN(sample->size, sizeof sighting->stack);
    memcpy(sighting->stack, sample->stack, sighting->size);
    return TRUE;
}

gboolean es_sighting_take(guint pid, guint tid, EsSighting *sighting)
{
    if (take_halted(pid, tid, sighting))
        return TRUE;
    /* Without privileges, only ticks in user space may be sampled. */
    g_auto(EsFd) event = open_event(tid, FALSE);
    if (event < 0 && (event = open_event(tid, TRUE)) < 0)
        return FALSE;
    gsize size = getpagesize() + MAX(RING_BYTES, getpagesize());
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED)
        return FALSE;
    gboolean is_taken = FALSE;
    /* This enables the event for one sample. The thread may go to sleep before that comes. */
    gboolean goes_on = ioctl(event, PERF_EVENT_IOC_REFRESH, 1) == 0;
    for (guint waited = 0; goes_on && !is_taken && waited < PATIENCE_MS; waited++) {
        goes_on = poll(&(struct pollfd){event, POLLIN}, 1, 1) == 0;
        is_taken = copy_sample(ring, sighting) || take_halted(pid, tid, sighting);
    }
    munmap(ring, size);
    return is_taken;
}

gboolean es_sighting_read(const EsSighting *sighting, guint64 address, void *into, gsize size)
{
    guint64 offset = address - sighting->sp;
    if (offset > sighting->size || size > sighting->size - offset)
        return FALSE;
    memcpy(into, sighting->stack + offset, size);
    return TRUE;
}
