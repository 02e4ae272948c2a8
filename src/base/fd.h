/* File descriptors that close with their scope: `g_auto(EsFd) fd = open(...)`. */
#pragma once

#include <glib.h>
#include <unistd.h>

typedef int EsFd;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(EsFd, close, -1)

/* Opens what an O_PATH descriptor stands for, if that is a regular file that holds stored data; or
 * returns -1. Merely opening a device or a FIFO, or reading some files of the kernel, can block or
 * have effects. */
int es_open_stored(int handle);
