#include "target/pypy/walker.h"

#include <string.h>

#include "base/pool.h"
#include "bpf/walk_pypy.h"

enum {
    MAX_TEXT_BYTES = 16384,
    MAX_SEARCHED_SLOTS = 1 << 20,
};

static __u32 hints[ES_PYPY_HINTS];

ES_STEP bool es_walk_read(struct es_walk *walk, void *into, __u32 size, __u64 address)
{
    const EsPyPyWalker *walker = (const EsPyPyWalker *)walk;
    if ((walker->sighting && es_sighting_read(walker->sighting, address, into, size)) ||
        walker->read(walker->source, address, into, size))
        return true;
    memset(into, 0, size); /* as the kernel's helper does */
    return false;
}

void es_pypy_walker_run(EsPyPyWalker *walker, struct es_walked_frame *frames)
{
    gboolean goes_on = es_pypy_begin(walker->layout, &walker->walk, &walker->state);
    for (guint step = 0; goes_on && step < ES_PYPY_MAX_STEPS; step++)
        goes_on = es_pypy_step(walker->layout, &walker->walk, &walker->state, frames);
}

static const char *read_text(EsPyPyWalker *walker, guint offset, gboolean *is_cut)
{
    struct es_walk *walk = &walker->walk;
    struct es_span span = es_pypy_text(walker->layout, walk, ES_WORD(walk->code_copy, offset));
    char bytes[MAX_TEXT_BYTES];
    gsize size = MIN(span.size, sizeof bytes);
    *is_cut |= size < span.size;
    return span.width && es_walk_read(walk, bytes, size, span.address)
               ? es_intern_if_room(bytes, size)
               : NULL;
}

gboolean es_pypy_walker_read_code(EsPyPyWalker *walker, guint64 key, guint64 *searched,
                                  EsPyPyCode *code)
{
    struct es_walk *walk = &walker->walk;
    const struct es_pypy_layout *layout = walker->layout;
    walker->state.steps_left = MAX_SEARCHED_SLOTS - *searched;
    es_pypy_seek(layout, walk, &walker->state, hints, es_pypy_key(walk->salt, key));
    while (es_pypy_search(layout, walk, &walker->state, hints))
        ++*searched;
    if (!walk->code)
        return FALSE;
    *code = (EsPyPyCode){.first_line = ES_INT(walk->code_copy, layout->code_first_line)};
    code->name = read_text(walker, ES_PYPY_CODE_NAME, &code->is_cut);
    code->file = read_text(walker, layout->code_file, &code->is_cut);
    return code->name && code->file;
}

gboolean es_pypy_is_launcher(const char *file)
{
    return strcmp(file, "<builtin>/app_main.py") == 0;
}
