/* The threads of a PyPy process and their stacks, read from its memory while it runs. */
#pragma once

#include "recording/recording.h"
#include "target/interpreter.h"

typedef struct EsPyPyThreads EsPyPyThreads;

EsPyPyThreads *es_pypy_threads_open(guint pid, const EsInterpreter *interpreter, GError **error);
void es_pypy_threads_free(EsPyPyThreads *threads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsPyPyThreads, es_pypy_threads_free)

/* Whether the process still runs the same program. */
gboolean es_pypy_threads_are_there(const EsPyPyThreads *threads);

/* The thread's id in Python, as from threading.get_ident(), or 0 if it has never run Python. */
guint64 es_pypy_thread_ident(const EsPyPyThreads *threads, guint tid);

/* The thread's frames with their markers, root first. It is never empty. */
GPtrArray *es_pypy_thread_frames(EsPyPyThreads *threads, guint tid);

/* Moves what has been lost so far into the recording. */
void es_pypy_threads_take_losses(EsPyPyThreads *threads, EsRecording *recording);
