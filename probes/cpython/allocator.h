#pragma once

#include <stdint.h>

/* Turns the hooks of the allocators on or off, as these features need. */
__attribute__((visibility("hidden"))) void evalsnoop_cpython_arm_allocator(uint64_t features);
