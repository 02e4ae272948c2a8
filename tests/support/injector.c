/* Injects the agent into each process whose PID comes on standard input, sends it SIGUSR2, and in
 * the end prints how many there were. Usage: injector [alone | rivalled | after-killed]
 *
 * The last two start a second injector for each process. That one runs at the same time, or is
 * killed at a random moment of its work. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/inject.h"
#include "base/error.h"

enum {
    STEP_US = 200,
    LONGEST_LIFE_US = 8000,
};

static void inject(guint pid)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EsInjection) injection = NULL;
    EsInterpreter interpreter;
    if (es_interpreter_find(pid, &interpreter, &error) && interpreter.image)
        injection = es_injection_new(pid, &interpreter, NULL, NULL, &error);
    while (injection && es_injection_step(injection, &error) == ES_INJECTION_WAITING)
        g_usleep(STEP_US);
    if (!injection || error) {
        es_say("%u: %s", pid, error ? error->message : "it has no interpreter");
        _exit(EXIT_FAILURE);
    }
}

static pid_t start_second(guint pid)
{
    pid_t second = fork();
    if (second < 0)
        _exit(EXIT_FAILURE);
    if (second > 0)
        return second;
    inject(pid);
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "alone";
    guint count = 0;
    for (char line[32]; fgets(line, sizeof line, stdin); count++) {
        guint pid = strtoul(line, NULL, 10);
        int status = 0;
        if (!pid)
            return EXIT_FAILURE;
        pid_t second = strcmp(mode, "alone") ? start_second(pid) : 0;
        if (second && strcmp(mode, "after-killed") == 0) {
            g_usleep(g_random_int_range(0, LONGEST_LIFE_US));
            kill(second, SIGKILL);
        }
        inject(pid);
        if (second && (waitpid(second, &status, 0) < 0 || (WIFEXITED(status) && status != 0)))
            return EXIT_FAILURE;
        kill((pid_t)pid, SIGUSR2);
    }
    printf("%u\n", count);
    return EXIT_SUCCESS;
}
