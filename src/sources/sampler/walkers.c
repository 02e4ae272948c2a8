#include "sources/sampler/walkers.h"

#include "base/error.h"
#include "base/pool.h"
#include "base/units.h"
#include "session/capture.h"
#include "sources/probes/probes.h"
#include "target/pypy/layout.h"
#include "target/pypy/walker.h"

/* CPython's own frames. Reading them costs the target nothing, so it is done even where there are
 * probes. */

static gboolean is_cpython(const EsInterpreter *interpreter)
{
    const EsImage *image = interpreter->image;
    return image->cpython_runtime || (es_interpreter_is_stock(interpreter) && !image->is_pypy);
}

static gconstpointer layout_of_cpython(const EsImage *image, GError **error)
{
    const EsLayout *layout = es_layout_of(image, error);
    if (!layout)
        es_add_hint(error, "`profile` works on " ES_KNOWN_LAYOUTS);
    return layout;
}

static struct es_target aim_at_cpython(const EsSource *source, const EsInterpreter *interpreter)
{
    return (struct es_target){interpreter->image->cpython_runtime + interpreter->bias,
                              ES_WALKER_CPYTHON};
}

static void walk_cpython(EsWalker *walker, const struct es_target *target, EsSampled *process,
                         struct es_walked_frame *frames)
{
    es_walker_run(walker, frames, es_sampled_read_code, process);
}

static void name_cpython(const EsSource *source, EsSampled *process,
                         const struct es_stack_record *record, EsNamedStack *named)
{
    for (guint i = 0; i < record->depth; i++)
        named->frames[i] = es_sampled_frame(process, &record->frames[i], &named->flaws);
    if (record->depth)
        es_sampled_meet_thread(process, record, named->frames[record->depth - 1]);
    named->opcode = process->layout->opcodes[record->opcode];
}

/* PyPy's stacks for vmprof. They have functions, but neither lines nor opcodes. */

static gboolean is_pypy(const EsInterpreter *interpreter)
{
    return interpreter->image->is_pypy;
}

static gconstpointer layout_of_pypy(const EsImage *image, GError **error)
{
    return es_pypy_layout_of(image, error);
}

static struct es_target aim_at_pypy(const EsSource *source, const EsInterpreter *interpreter)
{
    return (struct es_target){interpreter->bias, ES_WALKER_PYPY};
}

static void walk_pypy(EsWalker *walker, const struct es_target *target, EsSampled *process,
                      struct es_walked_frame *frames)
{
    EsPyPyWalker pypy = {walker->walk, process->pypy, walker->read, walker->source};
    es_pypy_walker_run(&pypy, frames);
    walker->walk = pypy.walk;
    for (guint i = 0; i < walker->walk.depth; i++)
        es_sampled_read_pypy_code(process, &pypy, frames[i].code);
}

static void name_pypy(const EsSource *source, EsSampled *process,
                      const struct es_stack_record *record, EsNamedStack *named)
{
    for (guint i = 0; i < record->depth; i++) {
        EsFrame frame = *es_sampled_frame(process, &record->frames[i], &named->flaws);
        if (record->frames[i].position == ES_PYPY_COMPILED && frame.kind == ES_FRAME_PYTHON)
            frame.kind = ES_FRAME_JIT;
        named->frames[i] = es_frame_intern_if_room(&frame);
    }
    while (named->depth > 1 && es_pypy_is_launcher(named->frames[named->depth - 1]->file))
        named->depth--;
    gboolean is_compiled = record->depth && record->frames[0].position == ES_PYPY_COMPILED;
    named->opcode = is_compiled ? es_constant(ES_JIT_CODE) : es_intern("");
}

/* Shadow stacks, which any probed interpreter can keep. Their names come through the probes. */

static struct es_target aim_at_shadows(const EsSource *source, const EsInterpreter *interpreter)
{
    return (struct es_target){es_provider_control(&interpreter->provider), ES_WALKER_SHADOW,
                              .token = es_probes_token(es_source_peer(source, &es_probes_source))};
}

static void walk_shadow(EsWalker *walker, const struct es_target *target, EsSampled *process,
                        struct es_walked_frame *frames)
{
    es_walker_run_shadow(walker, target->token, frames);
}

static void name_shadow(const EsSource *source, EsSampled *process,
                        const struct es_stack_record *record, EsNamedStack *named)
{
    const EsSource *probes = es_source_peer(source, &es_probes_source);
    const char *none = es_intern("");
    for (guint i = 0; i < record->depth; i++) {
        const struct es_walked_frame *walked = &record->frames[i];
        const EsName *name = es_probes_await_name(probes, walked->code);
        named->flaws |= (guint64)!name << ES_LOSS_UNNAMED;
        named->frames[i] = es_frame_intern_if_room(
            name ? &(EsFrame){name->name, name->file, none, walked->position, name->line}
                 : &(EsFrame){es_constant("<unknown function>"), none, none});
    }
    const EsName *thread = es_probes_await_name(probes, record->thread_id);
    named->thread = thread && *thread->name ? thread->name : named->thread;
    const EsName *opcode = es_probes_await_name(probes, record->opcode_id);
    named->opcode = opcode ? opcode->name : none;
}

const EsWalkerType es_walkers[ES_WALKER_KINDS] = {
    [ES_WALKER_CPYTHON] = {is_cpython, layout_of_cpython, 10 * ES_MILLISECOND, .finds_native = TRUE,
                           aim_at_cpython, walk_cpython, name_cpython},
    [ES_WALKER_PYPY] = {is_pypy, layout_of_pypy, 40 * ES_MILLISECOND, .aim = aim_at_pypy, walk_pypy,
                        name_pypy},
    [ES_WALKER_SHADOW] = {.needs_probes = TRUE, .aim = aim_at_shadows, walk_shadow, name_shadow},
};

const EsWalkerType *es_walker_for(const EsInterpreter *interpreter)
{
    const EsWalkerType *walker = es_walkers;
    while (walker->reads && !walker->reads(interpreter))
        walker++;
    return walker;
}
