/* Stand-ins for the files that the loader opens, so that an input can be their contents and no path
 * in an input reaches a real one. */
#pragma once

#include "fuzz.h"

typedef struct {
    const char *ending; /* of its path. The list ends with NULL, and the first match counts */
    Input contents;     /* if it is empty, there is no such file */
} FakeFile;

/* Until this is called with NULL, open() knows only these. */
void fake_files(const FakeFile *files);
