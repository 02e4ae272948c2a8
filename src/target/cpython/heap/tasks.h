/* The tasks of asyncio, whether written in C or in Python, and under any event loop. */
#pragma once

#include "target/cpython/heap/snapshot.h"

typedef struct EsTasks EsTasks;

/* `snapshot` must outlive it. */
EsTasks *es_tasks_new(EsSnapshot *snapshot);
void es_tasks_free(EsTasks *tasks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsTasks, es_tasks_free)

/* Reads asyncio's registers of tasks, once in each snapshot. Returns the number of entries. That is
 * cheap, as it does not look at the tasks: an entry can be stale, or repeat another. */
guint es_tasks_list(EsTasks *tasks);

/* The address of the task of one entry, or 0. */
guint64 es_tasks_entry(EsTasks *tasks, guint index);

/* Appends the task that each loop is running now. */
void es_tasks_current(EsTasks *tasks, GArray *addresses);

/* FALSE if that is no task, or one that is done. */
gboolean es_task_read(EsTasks *tasks, guint64 address, EsTask *task);

/* Interned. */
const char *es_task_name(EsHeap *heap, guint64 task);

gboolean es_is_future(EsHeap *heap, guint64 object);
gboolean es_is_task(EsHeap *heap, guint64 object);

/* Appends what is to be called when the future is done. */
void es_future_callbacks(EsHeap *heap, guint64 future, GArray *callbacks);
