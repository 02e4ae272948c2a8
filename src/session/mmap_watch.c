/* No tracepoint covers mmap alone, but a perf event that counts nothing can report each mapping. */
#include "session/mmap_watch.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "session/bpf.h"

enum {
    PAGES_PER_CPU = 8,
};

struct EsMmapWatch {
    EsMmapHandler handle;
    void *context;
    int map; /* libbpf wants one to keep the events in */
    struct perf_buffer *buffer;
    guint fd_watch;
    GHashTable *pids; /* a program maps many libraries in a burst; each PID is reported once */
};

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *record)
{
    EsMmapWatch *watch = context;
    if (record->type == PERF_RECORD_LOST)
        g_hash_table_add(watch->pids, NULL);
    guint32 pid = record->type == PERF_RECORD_MMAP ? *(const guint32 *)(record + 1) : 0;
    if (pid)
        g_hash_table_add(watch->pids, GUINT_TO_POINTER(pid));
    return LIBBPF_PERF_EVENT_CONT;
}

static gboolean report(gpointer pid, gpointer unused, gpointer context)
{
    EsMmapWatch *watch = context;
    watch->handle(GPOINTER_TO_UINT(pid), watch->context);
    return TRUE;
}

static gboolean on_records(int fd, GIOCondition condition, gpointer context)
{
    EsMmapWatch *watch = context;
    perf_buffer__consume(watch->buffer);
    g_hash_table_foreach_remove(watch->pids, report, watch);
    return G_SOURCE_CONTINUE;
}

EsMmapWatch *es_mmap_watch_new(EsMmapHandler handle, void *context, GError **error)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    EsMmapWatch *watch = g_new0(EsMmapWatch, 1);
    watch->handle = handle;
    watch->context = context;
    watch->pids = g_hash_table_new(NULL, NULL);
    watch->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mmap_watch", sizeof(int),
                                sizeof(int), libbpf_num_possible_cpus(), NULL);
    if (watch->map >= 0)
        watch->buffer =
            perf_buffer__new_raw(watch->map, PAGES_PER_CPU, &event, on_record, watch, NULL);
    if (!watch->buffer) {
        es_bpf_fail(errno, "open a perf event to watch for new interpreters", error);
        es_mmap_watch_free(watch);
        return NULL;
    }
    watch->fd_watch =
        g_unix_fd_add(perf_buffer__epoll_fd(watch->buffer), G_IO_IN, on_records, watch);
    return watch;
}

void es_mmap_watch_free(EsMmapWatch *watch)
{
    g_clear_handle_id(&watch->fd_watch, g_source_remove);
    perf_buffer__free(watch->buffer);
    if (watch->map >= 0)
        close(watch->map);
    g_hash_table_unref(watch->pids);
    g_free(watch);
}
