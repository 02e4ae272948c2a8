/* Preloaded, it makes a program one that handles SIGURG itself, as Go's runtime does. */
#include <signal.h>
#include <unistd.h>

static void on_signal(int number)
{
    _exit(number);
}

__attribute__((constructor)) static void take_signal(void)
{
    signal(SIGURG, on_signal);
}
