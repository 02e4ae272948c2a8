/* Files of the build folder, as constant data of this program. mk/inject.mk has the dependencies.
 */
#pragma once

#include <glib.h>

/* Defines the array `name`. */
#define ES_EMBED(name, file)                                                                       \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n" #name "_end:\n.popsection"); \
    extern __attribute__((visibility("hidden"))) const char name[], name##_end[]

#define ES_EMBEDDED_SIZE(name) ((gsize)((guintptr)name##_end - (guintptr)name))
