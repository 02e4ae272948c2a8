/* What /proc says about a process. */
#pragma once

#include <glib.h>

typedef struct {
    guint parent;
    guint64 start_ticks; /* since boot */
    gboolean ended;      /* a zombie with no thread left */
    gboolean of_kernel;
    gboolean is_fork; /* it has not called exec, and so runs its parent's program */
} EsProcStat;

typedef struct {
    guint64 start, end, offset;
    guint64 device, inode; /* 0 for anonymous memory */
    gboolean executable, shared;
    char *path; /* as the process sees it; may end in " (deleted)" */
} EsMapping;

/* Fails unless /proc belongs to our own PID namespace. */
gboolean es_proc_check_mounted(GError **error);

/* Fails unless `pid` is a live process, and not just a thread of one. */
gboolean es_proc_check_pid(guint pid, GError **error);

/* Fails if we may not see which files it maps. It would then seem to have no interpreter. */
gboolean es_proc_check_access(guint pid, GError **error);

/* Every PID (guint) in /proc, in rising order. */
GArray *es_proc_list(void);

/* The ids (guint) of the threads of a process. */
GArray *es_proc_threads(guint pid);

gboolean es_proc_stat(guint pid, EsProcStat *stat);
gboolean es_proc_stat_parse(const char *text, EsProcStat *stat);
guint64 es_proc_age_ns(const EsProcStat *stat);

/* All of a file in /proc/PID, up to some megabytes. Empty if it cannot be read. */
GString *es_proc_read(guint pid, const char *name);

/* The path of its executable, or NULL. */
char *es_proc_executable(guint pid);

/* The command line as valid UTF-8; "" if the process is gone. */
char *es_proc_command(guint pid);

/* The first few thousand bytes of the command line, as whole words. */
GStrv es_proc_words(guint pid);

/* The path that was given to its latest exec, after any search of PATH; or NULL. */
char *es_proc_executed_path(guint pid);

/* EsMappings in rising order. */
GArray *es_proc_mappings(guint pid, GError **error);
gboolean es_mapping_parse(char *line, EsMapping *mapping);

/* Cuts off, within the string, the " (deleted)" that /proc adds to a path. Returns the path. */
char *es_proc_strip_deleted(char *path);

/* Opens the very file that is mapped, even if it was deleted or lies in another mount namespace.
 * Returns -1 if that fails, or if it is not a regular file. */
int es_proc_open_mapped(guint pid, const EsMapping *mapping);

/* Whether some of this memory is shared with a file or with another process. */
gboolean es_proc_is_shared(guint pid, guint64 address, gsize size);

/* Bytes in RAM, now and at most since the latest exec. Both are 0 if the process has ended. */
typedef struct {
    guint64 now, most;
} EsResident;

EsResident es_proc_resident(guint pid);

/* The PID of the process that a thread belongs to. */
guint es_proc_leader(guint tid);

/* The PID that the process has inside its own PID namespace. */
guint es_proc_inner_pid(guint pid);

/* Our id for the thread that is `inner_tid` inside the process's PID namespace, or 0. */
guint es_proc_find_thread(guint pid, guint inner_tid);

/* The kernel's name for a thread, as valid UTF-8. */
char *es_proc_thread_name(guint pid, guint tid);

/* The letter that `ps` shows, such as R for runnable; NUL if the thread is gone. */
char es_proc_thread_state(guint pid, guint tid);

/* Where a thread that is off the CPU has entered the kernel. */
typedef struct {
    gint64 call;      /* the number of the system call, or -1 for another cause */
    guint64 argument; /* its first */
    guint64 sp, ip;
    guint64 turns; /* how often it has been given a CPU; 0 if the kernel does not count that */
} EsThreadHalt;

/* FALSE if it is running, or we may not know. */
gboolean es_proc_thread_halt(guint pid, guint tid, EsThreadHalt *halt);

/* The stack pointer that the process started with, or 0. */
guint64 es_proc_first_stack_pointer(guint pid);

/* Opens the memory of the process, for es_memory_read(). `flags` is O_RDONLY or O_RDWR. The
 * descriptor belongs to the current program: after an exec or an exit, reads and writes fail. A
 * failure also sets errno. */
int es_proc_open_memory(guint pid, int flags, GError **error);

/* A read is done before any later one, and a write after all earlier ones. Within one call, the
 * bytes are copied in no particular order. */
gboolean es_memory_read(int memory, guint64 address, void *into, gsize size);
gboolean es_memory_write(int memory, guint64 address, const void *from, gsize size);

/* es_memory_read(), or another way to do the same. */
typedef gboolean (*EsMemoryReader)(int source, guint64 address, void *into, gsize size);

/* Turns a status from wait() into the number that a shell shows as $?. */
int es_shell_status(int status);
