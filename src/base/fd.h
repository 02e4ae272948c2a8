/* File descriptors that close with their scope: `g_auto(EsFd) fd = open(...)`. */
#pragma once

#include <glib.h>
#include <unistd.h>

typedef int EsFd;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(EsFd, close, -1)

/* Reopens an O_PATH descriptor for reading if it is a regular file with stored data, or returns -1.
 * Merely opening a device or a FIFO, or reading some of the kernel's files, can block or act. */
int es_open_stored(int handle);
