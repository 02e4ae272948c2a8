/* Call stacks. Frames are interned, so equal frames are equal pointers. */
#pragma once

#include "base/pool.h"

typedef enum {
    ES_FRAME_PYTHON,
    ES_FRAME_NATIVE,
    ES_FRAME_JIT,
    ES_FRAME_KERNEL,
    ES_FRAME_MARKER, /* no code: a note such as "[cut]" */
    ES_FRAME_KIND_COUNT,
} EsFrameKind;

/* The name of generated code that has none, and the opcode of a frame that the JIT runs. Such a
 * frame is of the kind ES_FRAME_JIT, and has the name and file of its function but no line. */
#define ES_JIT_CODE "[JIT code]"

/* Texts are interned, and are "" when unknown. Lines are 0 when unknown. */
typedef struct {
    const char *name;
    const char *file;
    const char *image; /* the binary that holds native code */
    guint32 line;
    guint32 first_line; /* of the function */
    EsFrameKind kind;
} EsFrame;

typedef struct {
    const EsFrame *const *frames; /* root first */
    guint depth;
} EsStack;

extern const char *const es_frame_kind_names[ES_FRAME_KIND_COUNT];

const EsFrame *es_frame_intern(const EsFrame *frame);

/* For a frame that a target brings: a marker if it is new and the pool is full. */
const EsFrame *es_frame_intern_if_room(const EsFrame *frame);

/* The same interned frame at the first line of its function. Inlining spreads a native function
 * over many files, so it is known by its image alone. */
const EsFrame *es_frame_function(const EsFrame *frame);

/* A frame that is only a name. */
const EsFrame *es_marker_frame(const char *name);

/* Whether a pattern of -f selects the frame, by the rule that the probes apply in the target. */
gboolean es_frame_matches(const EsFrame *frame, const char *glob);

/* The same for any of the NULL-terminated `globs`. With none at all, every frame is selected. */
gboolean es_frame_is_selected(const EsFrame *frame, const char *const *globs);

int es_frame_compare(const EsFrame *a, const EsFrame *b);

/* One allocation, for g_free(). */
EsStack *es_stack_copy(const EsStack *stack);
guint es_stack_hash(const EsStack *stack);
int es_stack_compare(const EsStack *a, const EsStack *b);

/* As es_use(), with all that they point to. Either may be NULL. */
void es_use_frame(EsInUse *in_use, const EsFrame *frame);
void es_use_stack(EsInUse *in_use, const EsStack *stack);

/* Frees the frames and names that no holder uses. */
void es_sweep(void);
