#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    POLL_INTERVAL_US = 5000,
};

struct EsSpool {
    int fd;
    dev_t device;
    ino_t inode;
    GThread *thread;
    GMutex lock;
    GCond changed;
    GQueue chunks; /* GBytes */
    guint64 queued, written;
    int failure;
};

static GSList *spools;

static gboolean has_room(const EsSpool *spool, int wait_ms)
{
    return poll(&(struct pollfd){spool->fd, POLLOUT}, 1, wait_ms) > 0;
}

/* A pipe writes up to PIPE_BUF bytes atomically, so a launched command's output cannot land inside
 * one of our lines. Small pieces also show whether a slow reader is making progress. */
static gsize piece_size(const char *bytes, gsize size)
{
    if (size <= PIPE_BUF)
        return size;
    const char *newline = memrchr(bytes, '\n', PIPE_BUF);
    return newline ? (gsize)(newline + 1 - bytes) : PIPE_BUF;
}

/* The lock is held, except while a write waits. */
static void write_chunk(EsSpool *spool, GBytes *chunk)
{
    gsize size;
    const char *bytes = g_bytes_get_data(chunk, &size);
    for (gsize done = 0; done < size && !spool->failure;) {
        g_mutex_unlock(&spool->lock);
        gssize written = write(spool->fd, bytes + done, piece_size(bytes + done, size - done));
        int code = errno;
        if (written < 0 && code == EAGAIN)
            has_room(spool, -1);
        g_mutex_lock(&spool->lock);
        if (written >= 0) {
            done += written;
            spool->written += written;
        } else if (code != EAGAIN && code != EINTR) {
            spool->failure = code;
        }
    }
}

static gpointer write_for_ever(gpointer data)
{
    EsSpool *spool = data;
    g_mutex_lock(&spool->lock);
    for (;;) {
        while (!spool->chunks.length)
            g_cond_wait(&spool->changed, &spool->lock);
        GBytes *chunk = g_queue_pop_head(&spool->chunks);
        write_chunk(spool, chunk);
        g_bytes_unref(chunk);
        if (!spool->chunks.length) {
            g_cond_broadcast(&spool->changed);
            g_main_context_wakeup(NULL);
        }
    }
    return NULL;
}

/* Signals go to the main thread. SIGTTOU stays unblocked, to keep a background job off the tty. */
static gboolean start_thread(EsSpool *spool)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    spool->thread = g_thread_try_new("spool", write_for_ever, spool, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return spool->thread != NULL;
}

EsSpool *es_spool_for(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || S_ISREG(status.st_mode))
        return NULL;
    for (const GSList *at = spools; at; at = at->next) {
        EsSpool *spool = at->data;
        if (spool->device == status.st_dev && spool->inode == status.st_ino)
            return spool;
    }
    EsSpool *spool = g_new(EsSpool, 1);
    *spool = (EsSpool){fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), status.st_dev, status.st_ino};
    if (spool->fd >= 0 && start_thread(spool)) {
        spools = g_slist_prepend(spools, spool);
        return spool;
    }
    /* At the limit of threads or descriptors, the caller can still write for itself. */
    if (spool->fd >= 0)
        close(spool->fd);
    g_free(spool);
    return NULL;
}

static gsize backlog_of(const EsSpool *spool)
{
    return spool->failure ? 0 : spool->queued - spool->written;
}

static ssize_t enqueue(void *cookie, const char *bytes, size_t size)
{
    EsSpool *spool = cookie;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    if (!spool->failure) {
        g_queue_push_tail(&spool->chunks, g_bytes_new(bytes, size));
        spool->queued += size;
        g_cond_broadcast(&spool->changed);
    }
    return (ssize_t)size;
}

static ssize_t enqueue_message(void *cookie, const char *bytes, size_t size)
{
    EsSpool *spool = cookie;
    /* A full-screen view redirects standard error to a file for a while, to show it later. */
    struct stat status;
    if (fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode))
        return MAX(write(STDERR_FILENO, bytes, size), 0);
    gboolean is_first = !es_spool_backlog(spool);
    enqueue(spool, bytes, size);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    while (is_first && backlog_of(spool) && has_room(spool, 0))
        g_cond_wait_until(&spool->changed, &spool->lock, g_get_monotonic_time() + POLL_INTERVAL_US);
    return (ssize_t)size;
}

static FILE *open_with(EsSpool *spool, cookie_write_function_t *writer)
{
    FILE *file = fopencookie(spool, "w", (cookie_io_functions_t){.write = writer});
    if (!file)
        g_error("out of memory"); /* as GLib's allocators do */
    return file;
}

FILE *es_spool_open(EsSpool *spool)
{
    return open_with(spool, enqueue);
}

EsSpool *es_spool_messages(void)
{
    EsSpool *spool = es_spool_for(STDERR_FILENO);
    if (spool) {
        stderr = open_with(spool, enqueue_message);
        setbuf(stderr, NULL);
    }
    return spool;
}

gsize es_spool_backlog(EsSpool *spool)
{
    if (!spool)
        return 0;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    return backlog_of(spool);
}

int es_spool_failure(EsSpool *spool)
{
    if (!spool)
        return 0;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    return spool->failure;
}

gboolean es_spool_is_stalled(EsSpool *spool, guint patience_ms)
{
    if (!spool)
        return FALSE;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    guint64 written = spool->written;
    gint64 deadline = g_get_monotonic_time() + patience_ms * G_TIME_SPAN_MILLISECOND;
    while (!spool->failure && spool->written == written && !has_room(spool, 0)) {
        if (g_get_monotonic_time() >= deadline)
            return TRUE;
        g_cond_wait_until(&spool->changed, &spool->lock, g_get_monotonic_time() + POLL_INTERVAL_US);
    }
    return FALSE;
}

void es_spool_abandon(EsSpool *spool)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spool->lock);
    spool->failure = ECANCELED;
}
