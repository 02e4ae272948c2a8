#include "layout.h"

#include <pthread.h>

struct layout layout;
struct cpython cpython;

static const struct layout layouts[] = {
#include "layouts.inc"
};

/* The rows are from x86-64. A GIL has two mutexes, and on arm64 glibc makes each a word longer. The
 * agent for musl is compiled with glibc's headers all the same. */
static void make_room_for_mutexes(void)
{
#ifndef EVALSNOOP_FOR_MUSL
    enum {
        USUAL_MUTEX_BYTES = 40
    };
    uint32_t extra = (uint32_t)sizeof(pthread_mutex_t) - USUAL_MUTEX_BYTES;
    layout.gil_taken += extra;
    if (layout.runtime_thread)
        layout.runtime_thread += 2 * extra;
        /* The offsets of sys.monitoring move too, but raises.c searches for those in any case. */
#endif
}

bool layout_choose(unsigned minor, bool is_free_threaded)
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
            layout = layouts[i];
    make_room_for_mutexes();
    return layout.minor != 0;
}
