/* Shared by the loader and the programs: which processes are followed, and their forks, execs and
 * exits.
 *
 * PIDs are those of the tracer's namespace. A process id is not a PID: it has a serial number in
 * the bits above the PID. It changes on exec and is never reused, so data that is keyed by it
 * cannot be taken for another program's. */
#pragma once

#include <linux/types.h>

#define ES_MAX_FOLLOWED 32768
#define ES_MAX_EXECS 1024
#define ES_MAX_CGROUP_LEVEL 64
#define ES_CGROUP_NAME_WORDS 32 /* room for the longest name of a file */
#define ES_SERIAL_MASK 0x7fffffffULL
#define ES_PROCESS_ID(serial, pid) (((serial)&ES_SERIAL_MASK) << 22 | (pid))

/* Which processes are to be followed. */
struct es_scope {
    __u64 next_serial;
    __u32 pid_namespace; /* the inode number of the tracer's PID namespace */
    __u32 children;      /* whether the children of followed processes are followed */
    __u64 cgroup;        /* whether the members of a cgroup, at any depth, are followed */
    __u32 everything;    /* whether every process that the tracer can see is followed */
    __u32 tracer_pid;    /* the tracer itself is never followed */
    __u64 selects;       /* whether only those of one service count, as the loader finds them */
    __u64 heartbeat_ns;  /* when that loader was last seen at work */
};

/* Whether a followed process is one to trace. */
enum es_membership {
    ES_MEMBER,
    ES_STRANGER,
    ES_UNDECIDED, /* the loader has not found an interpreter in it yet */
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
    __u64 cpu_ns;     /* at an exec or an exit: the CPU time of the thread since it was made */
    __u64 was_probed; /* likewise: whether the old program had started a probed interpreter */
    __u64 exit_code;  /* at an exit, as wait() gives it */
};
