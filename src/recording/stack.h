/* Call stacks. Frames are interned, so equal frames are equal pointers. Like the texts of
 * base/pool.h, a frame lasts until the next sweep unless it is held. A frame holds its texts, and a
 * copied stack holds its frames. */
#pragma once

#include "base/pool.h"

typedef enum {
    ES_FRAME_PYTHON,
    ES_FRAME_NATIVE,
    ES_FRAME_JIT,
    ES_FRAME_KERNEL,
    ES_FRAME_BUILTIN, /* a built-in or extension function, known from its call site; has no line */
    ES_FRAME_MARKER,  /* no code: a note such as "[cut]" */
    ES_FRAME_KIND_COUNT,
} EsFrameKind;

/* Stands for the name of generated code that has none, and for the opcode of a Python frame that
 * the JIT runs. The latter is an ES_FRAME_JIT, with its function's name and file but no line. */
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

/* For a frame of a traced process. If it is new and the pool is full, this returns a marker. */
const EsFrame *es_frame_intern_if_room(const EsFrame *frame);

/* The frame that stands for an interned frame's whole function: the one at its first line. Inlining
 * spreads a native function over many files, so that has an image but no file. */
const EsFrame *es_frame_function(const EsFrame *frame);

/* Each hold needs one release. Releasing NULL does nothing. */
const EsFrame *es_frame_hold(const EsFrame *frame);
void es_frame_release(const EsFrame *frame);

/* A frame that is only a name. */
const EsFrame *es_marker_frame(const char *name);

/* Whether a glob for NAME or FILE:NAME selects the frame. The probes filter by the same rule. */
gboolean es_frame_matches(const EsFrame *frame, const char *glob);

/* Whether any of the NULL-terminated `globs` does. If `globs` is NULL, every frame is selected. */
gboolean es_frame_is_selected(const EsFrame *frame, const char *const *globs);

/* Asks es_frame_is_selected() once for each interned frame, since stacks share most of theirs. */
typedef struct {
    const char *const *globs;
    GHashTable *verdicts;
} EsSelector;

EsSelector es_selector_new(const char *const *globs);
gboolean es_selector_has(EsSelector *selector, const EsFrame *frame);
void es_selector_clear(EsSelector *selector);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsSelector, es_selector_clear)

int es_frame_compare(const EsFrame *a, const EsFrame *b);

/* The frames must be interned, and must not be replaced in the copy. Freeing NULL does nothing. */
EsStack *es_stack_copy(const EsStack *stack);
void es_stack_free(EsStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsStack, es_stack_free)

guint es_stack_hash(const EsStack *stack);
int es_stack_compare(const EsStack *a, const EsStack *b);

/* Frees the frames and texts that nobody holds. Call it only between turns of the main loop. */
void es_sweep(void);
