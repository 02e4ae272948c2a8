#include "agent/arrival.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/features/source_files.h"

/* The times of files come from a clock that lags by up to this much. */
#define FILE_CLOCK_LAG_NS (4 * MILLISECOND)
#define TICK_NS (10 * MILLISECOND)

enum {
    FORKED_WITHOUT_EXEC = 0x40,
    /* Fields of /proc/PID/stat, counted from the one after the name. */
    PARENT_FIELD = 1,
    FLAGS_FIELD = 6,
    START_FIELD = 19,
    STACK_FIELD = 25,
};

static uint64_t field(const char *status, int number)
{
    const char *at = strrchr(status, ')');
    for (int i = 0; at && i <= number; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

/* In ticks since the boot. A forked child has its parent's code, and the same start of its stack.
 * If the process that loaded the code is gone, the boot itself has to do. */
static uint64_t start_of_interpreter(void)
{
    char status[1024], path[32];
    evalsnoop_read_file("/proc/self/stat", status, sizeof status);
    uint64_t stack = field(status, STACK_FIELD);
    while (field(status, FLAGS_FIELD) & FORKED_WITHOUT_EXEC) {
        snprintf(path, sizeof path, "/proc/%u/stat", (unsigned)field(status, PARENT_FIELD));
        evalsnoop_read_file(path, status, sizeof status);
        if (field(status, STACK_FIELD) != stack)
            return 0;
    }
    /* That is rounded down, and no interpreter reads the program's files within its first tick. */
    return field(status, START_FIELD) + 1;
}

void arrival_note(enum arrival how)
{
    struct timespec now;
    if (how == ARRIVED_WITH_SITE)
        evalsnoop_files_backdate(FILE_CLOCK_LAG_NS, false);
    if (how != ARRIVED_BY_INJECTION || clock_gettime(CLOCK_BOOTTIME, &now) != 0)
        return;
    uint64_t uptime = (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
    evalsnoop_files_backdate(minus(uptime, start_of_interpreter() * TICK_NS), true);
}
