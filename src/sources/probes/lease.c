/* Tracers agree on leases through advisory locks, which end with their owner. The interpreter's own
 * file will not do for those, since each overlay mount has locks of its own. But only processes of
 * the first user namespace may trace, and the file that stands for that is the same for all of
 * them, in whichever container they run. Each probed file has a range of its bytes. */
#include "sources/probes/lease.h"

#include <fcntl.h>

#include "evalsnoop/abi.h"

#define LOCKED_FILE "/proc/self/ns/user"

/* A write lock needs a file that is open for writing. So this takes a read lock, and then asks
 * whether anyone else has one. A kernel without that file leaves the choice to chance. */
static gboolean try_byte(int file, off_t byte)
{
    struct flock ours = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    struct flock other = ours;
    other.l_type = F_WRLCK;
    if (fcntl(file, F_OFD_SETLK, &ours) != 0 || fcntl(file, F_OFD_GETLK, &other) != 0 ||
        other.l_type == F_UNLCK || other.l_len != 1)
        return TRUE;
    ours.l_type = F_UNLCK;
    fcntl(file, F_OFD_SETLK, &ours);
    return FALSE;
}

/* At random: an idle process may still hold the slot of a killed tracer, and would take a new
 * holder of that tracer's lease to be the old one. */
gboolean es_lease_take(EsAttachment *attachment)
{
    struct es_inode file = attachment->inode;
    file.address = 0; /* locks are listed for all to see */
    guint64 range = evalsnoop_hash(EVALSNOOP_HASH_START, &file, sizeof file) >> 16;
    attachment->lease_locks = open(LOCKED_FILE, O_RDONLY | O_CLOEXEC);
    int start = g_random_int_range(0, EVALSNOOP_LEASES);
    for (int i = 0; i < EVALSNOOP_LEASES; i++) {
        attachment->lease = (start + i) % EVALSNOOP_LEASES;
        if (try_byte(attachment->lease_locks,
                     (off_t)(range * EVALSNOOP_LEASES + attachment->lease)))
            return TRUE;
    }
    return FALSE;
}
