/* Functions of ours that take the place of CPython's own, in the slots of its types and
 * methods, for as long as a feature is armed. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Saves what the slot holds in `original`, for the stand-in to call, and changes nothing yet. */
#define STAND_IN(feature, slot, original, replacement) \
    ((original) = (slot), stand_ins_add(feature, (void **)&(slot), replacement))

void stand_ins_add(uint64_t feature, void **slot, void *replacement);

/* Puts in those of these features, and takes out the rest. */
void stand_ins_arm(uint64_t features);

#pragma GCC visibility pop
