/* The tracers that launched this process, as EVALSNOOP_LAUNCHERS_VARIABLE lists them.
 *
 * A tracer cannot attach to a binary before it has seen it run, so the first interpreter of each
 * binary waits for that. But the variable can outlive the tracer, in whatever the command leaves
 * running. So an interpreter waits only while there is a sign of life: the tracer's reply in the
 * control block, or its state in /proc. */
#include "launchers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../base/system.h"
#include "../core/arming.h"

enum {
    FIELDS_TO_START_TIME = 20, /* in /proc/PID/stat, after the name */
    UNSEEN = '?',
};

struct launcher {
    const char *digits; /* of its PID */
    uint64_t pid, start_time, namespaces, only_pid, features;
};

static struct launcher parse(const char *entry)
{
    struct launcher launcher = {.digits = entry};
    char *rest;
    launcher.pid = strtoull(entry, &rest, 10);
    launcher.start_time = strtoull(rest, &rest, 10);
    launcher.namespaces = strtoull(rest, &rest, 10);
    launcher.only_pid = strtoull(rest, &rest, 10);
    launcher.features = strtoull(rest, &rest, 10);
    return launcher;
}

static bool shares_namespaces(const struct launcher *launcher)
{
    static const char *const paths[] = {EVALSNOOP_NAMESPACES};
    uint64_t sum = 0;
    struct stat file;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        sum += stat(paths[i], &file) == 0 ? file.st_ino : 0;
    return sum == launcher->namespaces;
}

/* The launcher's state, as a letter of /proc/PID/stat. It is 'X' if the launcher is gone or takes
 * on no more processes, and UNSEEN if other namespaces hide it. */
static char state_of(const struct launcher *launcher)
{
    /* The path is built by hand, because an interpreter may replace snprintf() with one that lacks
     * some formats. */
    char path[64] = "/proc/", text[512];
    size_t digits = strspn(launcher->digits, "0123456789") % 32;
    memcpy(path + strlen("/proc/"), launcher->digits, digits);
    memcpy(path + strlen("/proc/") + digits, "/stat", sizeof "/stat");
    evalsnoop_read_file(path, text, sizeof text);
    const char *after_name = strrchr(text, ')'), *field = after_name;
    for (int i = 0; field && i < FIELDS_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');
    if (!field || strtoull(field, NULL, 10) != launcher->start_time)
        return shares_namespaces(launcher) ? 'X' : UNSEEN;
    if (strstr(text, "(" EVALSNOOP_DONE_NAME ")") || strstr(text, "(" EVALSNOOP_DUTY_NAME ")"))
        return 'X';
    return after_name[2];
}

static bool has_a_slot(const struct launcher *launcher)
{
    static struct evalsnoop_slot slot; /* too large for a small stack */
    for (int number = 0; number < EVALSNOOP_SLOTS; number++)
        if (evalsnoop_slot_in_force(number, &slot) && slot.tracer_pid == launcher->pid)
            return true;
    return false;
}

static enum launcher_wait check(const struct launcher *launcher, enum evalsnoop_reply reply)
{
    /* One loader may want several slots, so having one is not enough while it is still
     * attaching. */
    if (launcher->features & ~evalsnoop_control.features || reply == EVALSNOOP_REPLY_DECLINED ||
        (launcher->only_pid && launcher->only_pid != (uint64_t)getpid()) ||
        (reply != EVALSNOOP_REPLY_ATTACHING && has_a_slot(launcher)))
        return LAUNCHER_SETTLED;
    if (reply == EVALSNOOP_REPLY_READY)
        return LAUNCHER_READY;
    char state = state_of(launcher);
    if (strchr("TZX", state))
        return LAUNCHER_SETTLED;
    return reply == EVALSNOOP_REPLY_ATTACHING || strchr("RDt", state) ? LAUNCHER_BUSY
                                                                      : LAUNCHER_SILENT;
}

enum launcher_wait evalsnoop_check_launchers(const __u8 *replies)
{
    enum launcher_wait most = LAUNCHER_SETTLED;
    const char *entry = getenv(EVALSNOOP_LAUNCHERS_VARIABLE);
    for (int index = 0; entry && index < EVALSNOOP_LAUNCHERS; index++) {
        struct launcher launcher = parse(entry);
        enum launcher_wait wait = check(&launcher, replies[index]);
        most = wait > most ? wait : most;
        if ((entry = strchr(entry, ',')))
            entry++;
    }
    return most;
}
