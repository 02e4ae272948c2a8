/* What the loader knows about one sampled process: its code objects, threads and libraries. */
#pragma once

#include "bpf/profile.h"
#include "session/follower.h"
#include "target/cpython/walker.h"
#include "target/elf/code_map.h"
#include "target/pypy/walker.h"

typedef struct {
    guint64 id;
    const EsLayout *layout;            /* NULL unless it is CPython */
    const struct es_pypy_layout *pypy; /* NULL unless it is PyPy */
    const EsFollower *follower;
    EsCodeMap *code_map;
    GHashTable *codes;        /* by id */
    GHashTable *places;       /* the frames that have been made from those */
    GHashTable *thread_names; /* by tid */
    guint64 searched_bytes;   /* of tables of lines, in this round */
    guint64 searched_slots;   /* of PyPy's registry, in this round */
    guint unwinding;          /* how many of its stacks the unwinder has */
    guint round;
    guint rounds_gone; /* how many rounds ago it stopped being followed */
} EsSampled;

EsSampled *es_sampled_new(guint64 id, const EsLayout *layout, const EsFollower *follower);
void es_sampled_free(EsSampled *process);

/* Whether it still runs the same program. */
gboolean es_sampled_is_there(const EsSampled *process);

/* Opens its memory for the walker; the caller closes that descriptor. FALSE if the process is gone,
 * or cannot be read in any way. */
gboolean es_sampled_open(const EsSampled *process, EsWalker *walker);

void es_sampled_take_code(EsSampled *process, const struct es_code_record *record);

/* An EsCodeHandler, for a walk from user space. */
void es_sampled_read_code(EsWalker *walker, void *process);

/* Learns the names of the code with this key, unless it has tried before. */
void es_sampled_read_pypy_code(EsSampled *process, EsPyPyWalker *walker, guint64 key);

/* Sets the bit of each EsLoss that applies in `flaws`. */
const EsFrame *es_sampled_frame(EsSampled *process, const struct es_walked_frame *walked,
                                guint64 *flaws);

/* Reads the name of the record's thread, if it can. `root` is its outermost Python frame. */
void es_sampled_meet_thread(EsSampled *process, const struct es_stack_record *record,
                            const EsFrame *root);

/* The name that Python has for the thread, interned, or NULL. */
const char *es_sampled_thread_name(const EsSampled *process, guint tid);

/* Where a program that includes bpf/stacks.bpf.h notes the names that it has sent. */
typedef struct {
    int known_codes;
    __u64 *forgettings;
} EsAnnounced;

#define ES_ANNOUNCED_IN(bpf) \
    ((EsAnnounced){bpf_map__fd((bpf)->maps.known_codes), &(bpf)->bss->forgettings})

/* Forgets what has not been needed lately. */
void es_sampled_end_round(EsSampled *process, EsAnnounced announced);

/* These two learn the name of a built-in function: from the BPF program's record, and as an
 * EsBuiltinHandler whose context is the process. */
void es_sampled_take_builtin(EsSampled *process, const struct es_builtin_record *record);
void es_sampled_read_builtin(EsWalker *walker, guint64 id, const struct es_builtin *found,
                             void *process);

/* The frame of the built-in function with this id, or NULL if it has no name. */
const EsFrame *es_sampled_builtin(EsSampled *process, guint64 id);
