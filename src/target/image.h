/* An image is an ELF file that holds an interpreter or the agent. It is recognised by its contents,
 * never by its name, and nothing in it is run. */
#pragma once

#include <glib.h>

typedef struct {
    int fd;              /* keeps the file reachable after it is deleted or replaced */
    char *path;          /* for messages: as the first process seen with it names it */
    GArray *segments;    /* the loadable ones (GElf_Phdr) */
    const char *runtime; /* interned, such as "CPython 3.13.5" */

    guint32 cpython_version; /* PY_VERSION_HEX, or 0 */
    guint64 cpython_runtime; /* the address of _PyRuntime, or 0 */
    gboolean is_pypy;

    struct {
        guint64 control; /* the address of the control block; 0 unless the file has our probes */
        guint32 abi;
        guint64 features;
    } probes;
    gboolean is_agent;
    gboolean was_idle;
} EsImage;

/* The interpreter in the open file `fd`, or NULL if it holds none. Each file is examined once, and
 * its image lives until it is retired. */
const EsImage *es_image_of(int fd, const char *path);

/* Each container and each deployment brings new images, and an image keeps its file open. So call
 * this now and then. If there are many, it retires those that were not `in_use` twice in a row. */
void es_images_retire(GHashTable *in_use);

/* For those who keep images. A retired image has no descriptor. */
gpointer es_image_ref(const EsImage *image);
void es_image_unref(gpointer image);
gboolean es_image_is_retired(const EsImage *image);
