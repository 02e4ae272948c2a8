/* The table of walkers. A walker is one way to read the Python stack of a thread: the BPF program
 * has the steps, and this has the loader's side. */
#pragma once

#include "session/source.h"
#include "sources/sampler/process.h"

/* What a walker makes of a stack record. Texts are interned, and `thread` may stay as it was. */
typedef struct {
    const EsFrame *frames[ES_MAX_DEPTH]; /* leaf first */
    guint depth;                         /* at first that of the record */
    const char *thread, *opcode;
    guint64 flaws; /* a bit for each EsLoss */
} EsNamedStack;

typedef struct {
    /* Whether it suits this interpreter. NULL in the last walker, which takes all the rest. */
    gboolean (*reads)(const EsInterpreter *interpreter);
    /* The offsets that it needs, as a lasting pointer. NULL in a walker that needs none. */
    gconstpointer (*layout_of)(const EsImage *image, GError **error);
    /* How long the interpreter takes, at the least, to reach a program's first line. */
    guint64 start_up_ns;
    gboolean needs_probes; /* what it reads exists only while the target is armed */
    gboolean finds_native; /* it can say where its frames lie among those of C */
    /* Tells the BPF program where to start. The caller fills in the layout. */
    struct es_target (*aim)(const EsSource *source, const EsInterpreter *interpreter);
    /* Walks a blocked thread from the loader. */
    void (*walk)(EsWalker *walker, const struct es_target *target, EsSampled *process,
                 struct es_walked_frame *frames);
    void (*name)(const EsSource *source, EsSampled *process, const struct es_stack_record *record,
                 EsNamedStack *named);
} EsWalkerType;

extern const EsWalkerType es_walkers[ES_WALKER_KINDS];

const EsWalkerType *es_walker_for(const EsInterpreter *interpreter);
