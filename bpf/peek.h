/* Shared by the loader and the program that reads a process's memory for it. */
#pragma once

enum {
    ES_PEEK_BYTES = 4096, /* the most that one run copies */
};
