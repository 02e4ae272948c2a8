/* Where a build of PyPy keeps what bpf/walk_pypy.h reads.
 *
 * PyPy exports none of it, and each translation lays its objects out anew, so no table of versions
 * would do. All of it is worked out from the file, and checked there. */
#pragma once

#include "bpf/pypy.h"
#include "target/image.h"

/* Equal layouts are equal pointers, and last for ever. */
const struct es_pypy_layout *es_pypy_layout_of(const EsImage *image, GError **error);

/* Fails if the image is PyPy, and says what works instead. `what` is the thing that it cannot do,
 * such as "be counted". */
gboolean es_check_not_pypy(const EsImage *image, const char *what, GError **error);
