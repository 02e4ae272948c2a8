/* The source that samples asyncio's tasks and greenlets, the suspended ones too. It reads their
 * memory from the loader, and puts nothing into the kernel or the target. It has one subscriber,
 * whose consumer is an EsSamplerConsumer.
 *
 * A stack begins at the task's own coroutine. Unless the task is running, it ends in a marker that
 * is its state in brackets, such as "[awaiting]". */
#pragma once

#include "sources/sampler/sampler.h"
#include "target/cpython/heap/snapshot.h"

extern const EsSourceType es_task_sampler_source;

/* The state of the task whose stack this is. */
EsTaskState es_sampled_task_state(const EsStack *stack);
