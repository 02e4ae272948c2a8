/* Most of threads.c is public, and is declared in evalsnoop.h. */
#pragma once

__attribute__((visibility("hidden"))) void evalsnoop_threads_after_fork(void);
