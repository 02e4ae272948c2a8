/* Recognising PyPy. */
#pragma once

#include <gelf.h>
#include <glib.h>

/* Such as "PyPy 7.3.11", or just "PyPy". NULL if the file holds no PyPy. */
char *es_pypy_runtime(int fd, Elf *elf);
