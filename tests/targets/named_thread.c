/* Calls back into Python from a thread that C starts and names. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>

void run_in_thread(void (*callback)(void));

static void (*wanted)(void);

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "c-worker");
    wanted();
    return unused;
}

void run_in_thread(void (*callback)(void))
{
    pthread_t thread;
    wanted = callback;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_join(thread, NULL);
}
