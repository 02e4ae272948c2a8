/* All that the runtime asks of the system. None of it changes errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define MILLISECOND 1000000ULL

/* Zeroed pages, or NULL. They cost nothing until they are touched. */
void *evalsnoop_pages(size_t size);
void evalsnoop_free_pages(void *pages, size_t size);

/* Zeroes whole pages, and gives their memory back. */
void evalsnoop_clear_pages(void *pages, size_t size);

uint64_t evalsnoop_now_ns(void);
void evalsnoop_nap(void);

/* For short and rare critical sections. 0 is unlocked, so a forked child can reset it. */
bool evalsnoop_try_lock(uint32_t *lock);
void evalsnoop_lock(uint32_t *lock);
void evalsnoop_unlock(uint32_t *lock);

#pragma GCC visibility pop
