/* Working out a function's frame pointer from its stack pointer, by reading its first instructions.
 * This is for x86-64. */
#pragma once

#include <glib.h>

enum {
    ES_PROLOGUE_SLACK = 16, /* `code` must have this many bytes more than its size */
};

/* `code` is what comes before some instruction of a function. Returns how far the frame pointer is
 * above the stack pointer there, or -1 if that is not plain. Sets `start` to the offset at which
 * the frame was set up; the caller must check that this is in the same function. */
gint64 es_frame_pointer_height(const guint8 *code, gsize size, gsize *start);

/* Where the call that ends with these five bytes goes, if it is a direct one; else 0. */
guint64 es_direct_call_target(const guint8 *code, guint64 return_address);

/* Whether these first eight bytes of a function only jump through a pointer, as those of a PLT do.
 */
gboolean es_is_jump_stub(const guint8 *code);
