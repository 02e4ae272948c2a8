/* Reading a chain of frames that may be changing: the stack of a thread or of a greenlet, or what a
 * task awaits.
 *
 * One pass over a chain takes microseconds, and a call takes less. So a pass can join the outer
 * frames of one moment to the inner ones of another, which makes a stack that never existed. We
 * therefore make several passes, and believe only the outer frames on which they all agree. If that
 * is not the whole chain, it ends in the marker "[changing]". */
#pragma once

#include "target/cpython/heap/frames.h"

#define ES_CHANGING "[changing]"

enum {
    ES_MAX_CHAIN = 1 << 16,
};

/* What one pass finds. */
typedef struct {
    GArray *frames;  /* EsFrameCopy, root first */
    guint64 context; /* the contextvars.Context that they run in, or 0 */
} EsPass;

typedef struct {
    /* Fills an empty pass. Returns FALSE if what it found cannot be right. */
    gboolean (*read)(EsHeap *heap, void *source, EsPass *pass);
    void *source;
    guint passes;   /* that must agree */
    guint attempts; /* at getting the whole chain */
} EsChainReader;

typedef enum {
    ES_CHAIN_WHOLE,
    ES_CHAIN_CHANGING,
    ES_CHAIN_UNREADABLE,
} EsChainOutcome;

typedef struct {
    EsChainOutcome outcome;
    GPtrArray *frames; /* EsFrame, root first, without markers */
    GArray *anchors;   /* a guint32 for each */
    gboolean is_cut;   /* it has lost its outer frames, for being too deep */
    guint64 context;   /* 0 unless the passes agree on it */
} EsChain;

/* Refresh the heap first. */
void es_chain_read(EsHeap *heap, EsFrameNames *names, const EsChainReader *reader, EsChain *chain);
void es_chain_clear(EsChain *chain);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsChain, es_chain_clear)

/* The frames with their markers, root first. It is never empty. */
GPtrArray *es_chain_marked(const EsChain *chain);

/* A C stack that has been moved aside: the memory from `start` on is now at `copy`. */
typedef struct {
    guint64 start, size, copy;
} EsMovedStack;

/* Where a pass over a stack of calls begins. All but `frame` are optional. */
typedef struct {
    guint64 frame;
    guint64 cframe;
    guint64 root; /* the frame at which to stop; the pass fails if it is not there */
    const EsMovedStack *moved;
} EsCallStack;

/* A pass that follows each frame to its caller. */
gboolean es_pass_over_calls(EsHeap *heap, const EsCallStack *stack, EsPass *pass);
