/* Finding PyPy's registry of code objects in its file, and how those objects are laid out. */
#pragma once

#include "bpf/pypy.h"
#include "target/pypy/section.h"

/* Fills in the registry, and all about code and texts. `data` is the section .data. */
gboolean es_pypy_find_registry(const EsSectionCopy *data, struct es_pypy_layout *layout);
