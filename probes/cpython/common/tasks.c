/* From 3.14, a thread's state has its task. Before that, and for tasks written in Python, asyncio
 * has a dictionary with the task of each loop, and the calling thread's is the one whose context it
 * has entered.
 *
 * greenlet tells which one is current only through a function that can run finalisers. So a
 * greenlet is known by its outermost frame, and is named after that. */
#include "tasks.h"

#include <string.h>

#include "../../runtime/base/system.h"
#include "contexts.h"
#include "frames.h"

/* Where a module was in sys.modules, or how many there were when it was not. Threads may race for
 * these, since both are only hints. */
struct module_hint {
    const char *name;
    intptr_t position;
    size_t absent_among;
};

/* Asking for the modules of an interpreter that has dropped them is fatal, and only of the main one
 * can that be known. */
static const struct object *find_module(const void *thread, struct module_hint *hint)
{
    if (!cpython.Py_IsInitialized() ||
        FIELD(void *, thread, layout.thread_interpreter) != cpython.PyInterpreterState_Main())
        return NULL;
    const struct object *modules = cpython.PyImport_GetModuleDict();
    if (length_of(modules) == LOAD(hint->absent_among))
        return NULL;
    intptr_t position = LOAD(hint->position);
    const struct object *module = entry_near(modules, hint->name, &position);
    STORE(hint->position, position);
    STORE(hint->absent_among, module ? 0 : length_of(modules));
    return module && type_of(module) == cpython.PyModule_Type ? module : NULL;
}

static const struct object *base_named(const struct object *object, const char *name)
{
    const struct object *type = type_of(object);
    while (type && strcmp(slots_of(type)->name, name) != 0)
        type = slots_of(type)->base;
    return type;
}

/* Tasks */

/* A field of a task of C, or the attribute of one in Python. */
static const struct object *field_of(const struct object *task, uint32_t offset, const char *name)
{
    const struct object *base = base_named(task, "_asyncio.Task");
    if (!base)
        return attribute_of(task, name);
    return slots_of(base)->basic_size == layout.task_bytes ? object_at(task, offset) : NULL;
}

static bool is_entered(const struct object *task, const void *context)
{
    const void *own = field_of(task, layout.task_context, "_context");
    while (context && context != own)
        context = object_at(context, layout.context_previous);
    return context != NULL;
}

/* A patch release may have moved the field. So until it has once held a task that fits, nothing is
 * read through it without a test. */
static const struct object *task_of_thread(const void *thread, const void *context)
{
    static bool is_proved;
    const struct object *task = object_at(thread, layout.thread_task);
    if (!task || LOAD(is_proved))
        return task;
    if (!cpython.is_readable(task, layout.object_type) ||
        !cpython.is_readable(type_of(task), layout.object_type) ||
        !cpython.is_readable(type_of(type_of(task)), layout.object_type) ||
        type_of(type_of(type_of(task))) != type_of(cpython.PyModule_Type) ||
        !is_entered(task, context))
        return NULL;
    STORE(is_proved, true);
    return task;
}

static const struct object *task_of_loops(const void *thread, const void *context)
{
    static struct module_hint hint = {.name = "asyncio.tasks"};
    static intptr_t position_hint;
    const struct object *module = find_module(thread, &hint);
    intptr_t position = LOAD(position_hint);
    const struct object *tasks =
        module ? entry_near(object_at(module, header_bytes()), "_current_tasks", &position) : NULL;
    STORE(position_hint, position);
    if (!tasks || !has_flag(tasks, TYPE_IS_DICT) || !object_try_lock(tasks))
        return NULL;
    struct object *loop, *task, *found = NULL;
    for (intptr_t at = 0; !found && cpython.PyDict_Next(tasks, &at, &loop, &task);)
        found = is_entered(task, context) ? task : NULL;
    object_unlock(tasks);
    return found;
}

/* From 3.12, a task keeps only its number until someone asks for its name. With no GIL, a thread
 * holds the lock of the task whose step it runs. */
static void name_task(const struct object *task, struct evalsnoop_label *label)
{
    bool is_locked = object_try_lock(task);
    const struct object *name = is_locked || object_is_locked_by_caller(task)
                                    ? field_of(task, layout.task_name, "_name")
                                    : NULL;
    if (name && has_flag(name, TYPE_IS_INT))
        evalsnoop_label_add(label, evalsnoop_string("Task-"));
    if (name)
        contexts_show(name, label);
    if (is_locked)
        object_unlock(task);
    if (!label->size)
        evalsnoop_label_add(label, evalsnoop_string("Task"));
}

/* Greenlets */

/* Whether this is how a thread's own stack begins. Under gevent, a Thread is a greenlet. */
static bool begins_thread(const void *thread, const void *frame)
{
    static struct module_hint gevent = {.name = "gevent.threading"};
    struct evalsnoop_text name = text_at(code_in(frame), layout.code_short_name);
    if (text_is(name, "_bootstrap"))
        return !find_module(thread, &gevent);
    return text_is(name, "<module>") || text_is(name, "_run_module_as_main");
}

/* The `name` of the greenlet whose method this frame runs, or else the name of the function. */
static struct evalsnoop_text greenlet_name(const void *frame)
{
    const void *code = code_in(frame);
    const struct object *self =
        FIELD(int, code, layout.code_argument_count) ? untagged(frame, layout.frame_locals) : NULL;
    const struct object *base = self ? base_named(self, "greenlet.greenlet") : NULL;
    /* After its header it has its weak references, its dictionary and its state. */
    bool is_known =
        base && (size_t)slots_of(base)->basic_size == header_bytes() + 3 * sizeof(void *);
    struct evalsnoop_text name = text_of(
        is_known ? entry_of(object_at(self, header_bytes() + sizeof(void *)), "name") : NULL);
    return name.length ? name : text_at(code, layout.code_name);
}

static const void *current_greenlet(const void *thread, const void *frame,
                                    struct evalsnoop_label *name)
{
    static struct module_hint hint = {.name = "greenlet"};
    if (!find_module(thread, &hint))
        return NULL;
    const void *outermost = NULL;
    for (; frame; frame = frame_below(frame))
        if (!is_bookkeeping(frame))
            outermost = frame;
    if (!outermost || begins_thread(thread, outermost))
        return NULL;
    evalsnoop_label_add(name, greenlet_name(outermost));
    return outermost;
}

const void *tasks_current(const void *entering, struct evalsnoop_label *name, bool *may_change)
{
    const void *thread = cpython.current_thread(), *context = contexts_current();
    const struct object *task =
        context && layout.thread_task ? task_of_thread(thread, context) : NULL;
    if (context && !task)
        task = task_of_loops(thread, context);
    if (task) {
        name_task(task, name);
        return task;
    }
    /* Before 3.11, a call is reported before its frame is the current one. */
    const void *frame = entering || !thread ? entering : frame_of_thread(thread);
    /* A loop enters a task's context a little before it makes the task current. */
    *may_change = context || !frame;
    return thread && frame ? current_greenlet(thread, frame, name) : NULL;
}
