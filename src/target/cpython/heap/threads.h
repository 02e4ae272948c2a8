/* The interpreters of a process, and the states that they keep for their threads. */
#pragma once

#include "target/cpython/heap/chains.h"

typedef struct {
    guint64 state, interpreter;
    guint64 pointer; /* its pthread_t, which threading calls its ident */
    guint tid;       /* in our PID namespace; 0 if the thread has ended or not begun */
} EsThreadState;

/* Appends the addresses of the interpreters, and an EsThreadState for each state. A thread can have
 * one in each interpreter. Returns FALSE if some may be missing. */
gboolean es_threads_list(EsHeap *heap, GArray *interpreters, GArray *threads);

/* Reads its stack; if `root` is not 0, only from that frame inwards. */
void es_thread_read(EsHeap *heap, EsFrameNames *names, const EsThreadState *thread, guint64 root,
                    guint attempts, EsChain *chain);

/* Maps the pointer of each thread that `threading` knows to its name, which is interned. */
void es_threads_name(EsHeap *heap, guint64 interpreter, GHashTable *names);

/* The name of a thread that `threading` does not know, interned. */
const char *es_thread_plain_name(const EsHeap *heap, const EsThreadState *thread);

/* The address of the GIL that the thread runs under, and whether the thread holds it. */
guint64 es_thread_gil(EsHeap *heap, const EsThreadState *thread);
gboolean es_thread_holds_gil(EsHeap *heap, const EsThreadState *thread);

/* The asyncio loop that it is running, or 0. */
guint64 es_thread_loop(EsHeap *heap, const EsThreadState *thread);
