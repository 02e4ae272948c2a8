#pragma once

#include <stdbool.h>

/* Starts or stops reporting each object that is freed. */
__attribute__((visibility("hidden"))) void evalsnoop_cpython_arm_deaths(bool wanted);
