/* File descriptors that close with their scope: `g_auto(EsFd) fd = open(...)`. */
#pragma once

#include <glib.h>
#include <unistd.h>

typedef int EsFd;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(EsFd, close, -1)
