/* Tracers agree on leases through advisory locks on bytes far beyond the end of the binary. Those
 * work across containers, need no writable file, and end with their owner. */
#include "collect/probes/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/bpf.h"
#include "collect/usdt.h"
#include "evalsnoop/abi.h"

#define FIRST_LOCK_BYTE ((off_t)1 << 40)

struct EsLease {
    int number;
    int file; /* opened anew, so that its locks are its own */
    struct bpf_link *message, *lease;
};

/* A write lock needs a file that is open for writing. So this takes a read lock, and then asks
 * whether anyone else has one. A file system without locks leaves the choice to chance. */
static gboolean try_number(int file, int number)
{
    struct flock ours = {.l_type = F_RDLCK, .l_start = FIRST_LOCK_BYTE + number, .l_len = 1};
    struct flock other = ours;
    other.l_type = F_WRLCK;
    if (fcntl(file, F_OFD_SETLK, &ours) != 0 || fcntl(file, F_OFD_GETLK, &other) != 0 ||
        other.l_type == F_UNLCK || other.l_start < FIRST_LOCK_BYTE)
        return TRUE;
    ours.l_type = F_UNLCK;
    fcntl(file, F_OFD_SETLK, &ours);
    return FALSE;
}

/* At random: an idle process may still hold the slot of a killed tracer, and would take a new
 * holder of that tracer's lease to be the old one. */
static int choose_number(int file)
{
    int start = g_random_int_range(0, EVALSNOOP_LEASES);
    for (int i = 0; i < EVALSNOOP_LEASES; i++)
        if (try_number(file, (start + i) % EVALSNOOP_LEASES))
            return (start + i) % EVALSNOOP_LEASES;
    return -1;
}

static gboolean attach(EsLease *lease, const EsImage *image, const struct bpf_program *on_message,
                       const struct bpf_program *on_lease, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", image->fd);
    g_autofree char *what = g_strdup_printf("attach to the probes of %s", image->path);
    lease->file = open(path, O_RDONLY | O_CLOEXEC);
    if (lease->file < 0)
        return es_bpf_fail(errno, what, error);
    lease->number = choose_number(lease->file);
    if (lease->number < 0)
        return es_fail(error, "stop one of them, or trace several processes with one tracer",
                       "%d tracers are attached to %s already", EVALSNOOP_LEASES, image->path);

    g_autofree char *probe = g_strdup_printf("lease%d", lease->number);
    lease->message = es_usdt_attach(on_message, image, "evalsnoop", "message", lease->number);
    if (lease->message)
        lease->lease = es_usdt_attach(on_lease, image, "evalsnoop", probe, 0);
    return lease->lease || es_bpf_fail(errno, what, error);
}

EsLease *es_lease_take(const EsImage *image, const struct bpf_program *on_message,
                       const struct bpf_program *on_lease, GError **error)
{
    EsLease *lease = g_new0(EsLease, 1);
    if (!attach(lease, image, on_message, on_lease, error))
        g_clear_pointer(&lease, es_lease_free);
    return lease;
}

void es_lease_free(EsLease *lease)
{
    bpf_link__destroy(lease->lease);
    bpf_link__destroy(lease->message);
    if (lease->file >= 0)
        close(lease->file);
    g_free(lease);
}

int es_lease_number(const EsLease *lease)
{
    return lease->number;
}
