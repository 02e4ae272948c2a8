/* Shared by the loader and the programs: which processes are followed, and news of them.
 *
 * PIDs are those of the tracer's namespace. A process id (see EsProcessInfo) is a serial number
 * above the PID. It changes on exec and is never reused, so data keyed by it cannot go astray. */
#pragma once

#include <linux/types.h>

#define ES_MAX_FOLLOWED 32768
#define ES_MAX_EXECS 1024
#define ES_MAX_CGROUP_LEVEL 64
#define ES_CGROUP_NAME_WORDS 32 /* room for the longest name of a file */
#define ES_SERIAL_MASK 0x7fffffffULL
#define ES_PROCESS_ID(serial, pid) (((serial)&ES_SERIAL_MASK) << 22 | (pid))

struct es_scope {
    __u64 next_serial;
    __u32 pid_namespace; /* the inode of the tracer's */
    __u32 children;      /* whether they are followed */
    __u64 cgroup;        /* whether the members of a cgroup, at any depth, are followed */
    __u32 everything;    /* whether every process with a PID is */
    __u32 tracer_pid;    /* which never is */
};

struct es_cgroup_name {
    __u64 words[ES_CGROUP_NAME_WORDS]; /* padded with zeros */
};

/* A fork has a parent and an id, an exec an old id and a new one, an exit only an old id. A process
 * that comes into the scope from outside has only an id. */
struct es_process_event {
    __u64 parent_id;
    __u64 old_id;
    __u64 id;
    __u64 cpu_ns;     /* at an exec or an exit, what the thread has used since it was made */
    __u64 was_probed; /* and whether the program that ends had started a probed interpreter */
    __u64 exit_code;  /* at an exit, as wait() gives it */
};
