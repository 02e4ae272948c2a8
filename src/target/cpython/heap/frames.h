/* Copies of frames, and their names and lines. */
#pragma once

#include "recording/stack.h"
#include "target/cpython/heap/heap.h"

typedef struct {
    guint64 address, code;
    guint64 position; /* as the frame has it: a pointer or an index */
    guint32 anchor;   /* see struct es_walked_frame */
    guint8 bytes[ES_FRAME_BYTES];
} EsFrameCopy;

gboolean es_frame_copy(EsHeap *heap, guint64 address, EsFrameCopy *copy);

/* The word at this offset of the frame. */
guint64 es_frame_word(const EsFrameCopy *copy, guint offset);

/* Remembers the code objects of one process. */
typedef struct EsFrameNames EsFrameNames;

EsFrameNames *es_frame_names_new(EsHeap *heap);
void es_frame_names_free(EsFrameNames *names);

/* Code is known by its address until this is called, so call it often: addresses are reused. */
void es_frame_names_refresh(EsFrameNames *names);

typedef enum {
    ES_NAMING_KNOWN,
    ES_NAMING_NEW, /* its code was not seen before, and so may not be what the frame ran */
    ES_NAMING_FAILED,
} EsNaming;

/* Sets `frame` to NULL if the interpreter's own tracebacks would hide it. */
EsNaming es_frame_name(EsFrameNames *names, const EsFrameCopy *copy, const EsFrame **frame);
