#include "agent/dispatch/proof.h"

#include <string.h>

#include "agent/dispatch/routes.h"
#include "agent/dispatch/stubs.h"
#include "cpython/common/frames.h"
#include "runtime/base/system.h"

#define FILE_NAME "<evalsnoop>"

enum {
    AS_MODULE = 257,  /* Py_file_input */
    ONE_ARGUMENT = 8, /* METH_O */
    ATTEMPTS = 5,
    LINE_BYTES = 2 * UNIT_BYTES,
    MAX_SIZE = 1 << 12, /* of anything that is read by a layout */
};

/* It has no jump and calls only C, so each of its instructions runs once, in order. Its first two
 * lines differ only in what they store to, so a run can be moved from one to the other. */
static const char source[] = "z = 7\n"
                             "a = 7\n"
                             "b = a * a - 1\n"
                             "c = [a, b, (a, b)]\n"
                             "d = {a: c[1] < b}\n"
                             "a, b = mark(b.real), -a\n";

static struct {
    uintptr_t thread; /* the pointer of the one that runs the proof, while it does */
    const void *code;
    const uint8_t *expected;       /* its bytecode, with the inline caches zeroed */
    size_t size, next;             /* the second is the offset of the instruction that is due */
    size_t latest;                 /* the offset of the one before that */
    bool holds_site[PLACE_COUNT];  /* it has at every dispatch so far */
    bool holds_stack[PLACE_COUNT]; /* likewise, for the top of the frame's stack of values */
    int depth;                     /* of that stack */
    unsigned tried;                /* the place that this run tries out; 0 in the first run */
    bool has_moved;
    struct dispatch_habits habits;
    enum evalsnoop_verdict failure;
} run;

/* The code that the calling thread runs. This trusts no pointer, and gives NULL if one is bad. */
static const void *running_code(void)
{
    const void *frame = FIELD(const void *, cpython.current_thread(), layout.thread_frame);
    if (layout.thread_has_cframe && python_is_readable(frame, layout.cframe_frame))
        frame = FIELD(const void *, frame, layout.cframe_frame);
    return python_is_readable(frame, layout.frame_code) ? code_in(frame) : NULL;
}

static const uint8_t *running_bytecode(void)
{
    return bytecode_in(frame_of_thread(cpython.current_thread()));
}

/* Whether any place that is still in question points at that offset. */
static bool is_site(size_t offset, const uint8_t *const *places)
{
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        if (run.holds_site[place] && places[place] == running_bytecode() + offset)
            return true;
    return false;
}

static size_t instruction_after(size_t offset)
{
    do
        offset += UNIT_BYTES;
    while (offset < run.size && !run.expected[offset]);
    return offset;
}

static bool is_at(size_t offset, unsigned opcode)
{
    return offset < run.size && run.expected[offset] == opcode_families[opcode];
}

/* A chunk of frames begins with the address of the one before it, and then its own size. */
static bool lies_in_latest_chunk(const void *frame)
{
    const void *chunk = FIELD(const void *, cpython.current_thread(), layout.thread_chunk);
    return python_is_readable(chunk, sizeof chunk) &&
           (uintptr_t)frame - (uintptr_t)chunk < FIELD(size_t, chunk, sizeof chunk);
}

/* Whether the frame says that it has just run the instruction before the one that is due. */
static bool frame_agrees(const void *frame)
{
    if (layout.minor < 11)
        return has_started(frame);
    return !run.next || (position_in(frame) == running_bytecode() + run.latest &&
                         has_started(frame) && lies_in_latest_chunk(frame));
}

/* Some places hold a copy of the site at most dispatches, but not at all. The true one is the one
 * that the interpreter goes by: if that is pointed at the second line, the first is left out. */
static void try_place(const uint8_t **places)
{
    const uint8_t *first_line = running_bytecode() + instruction_after(0);
    if (!run.latest && places[run.tried] == first_line) {
        places[run.tried] += LINE_BYTES;
        run.latest = instruction_after(0);
    } else if (run.latest && !run.next) {
        run.has_moved =
            position_in(frame_of_thread(cpython.current_thread())) == first_line + LINE_BYTES;
        run.next = run.size;
    }
}

/* 3.11 puts the effect of a call's arguments down to the instruction before the call. */
static void check_stack(const uint8_t *const *places)
{
    const uint8_t *due = run.expected + run.next;
    const void *top = values_of(frame_of_thread(cpython.current_thread())) + run.depth;
    if (places && !(layout.minor == 11 && opcode_roles[*due] & ROLE_CALLS))
        for (unsigned place = 0; place < PLACE_COUNT; place++)
            run.holds_stack[place] &= places[place] == top;
    run.depth += python.PyCompile_OpcodeStackEffect(due[0], due[1]);
}

static void check_dispatch(unsigned opcode, const uint8_t *const *places)
{
    bool has_site = places && layout.minor >= 11;
    if (!is_at(run.next, opcode)) {
        if (!has_site || !is_at(run.latest, opcode) || !is_site(run.latest, places))
            run.failure = EVALSNOOP_VERDICT_MISCOUNT;
        return; /* otherwise it is the same instruction again */
    }
    for (unsigned place = 0; has_site && place < PLACE_COUNT; place++)
        run.holds_site[place] &= places[place] == running_bytecode() + run.next;
    if (!frame_agrees(frame_of_thread(cpython.current_thread())))
        run.failure = EVALSNOOP_VERDICT_WRONG_LAYOUT;
    check_stack(places);
    run.latest = run.next;
    run.next = instruction_after(run.next);
}

static void note_habits(unsigned opcode, struct stub_state state)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uintptr_t value = (uintptr_t)state.places[number];
        if (value == (uintptr_t)stub_calling[STUB_OBSERVE][opcode] || value == STUB_MARK)
            run.habits.free_registers |= 1U << number;
        if (state.vectors[number][0] == STUB_MARK)
            run.habits.free_vectors |= 1U << number;
    }
    run.habits.stack_misalignment = (uintptr_t)&state.places[FIRST_STACK_PLACE] % STACK_ALIGNMENT;
}

void proof_observe(unsigned opcode, struct stub_state state)
{
    if (LOAD(run.thread) != evalsnoop_thread_pointer() || run.failure ||
        opcode_roles[opcode] & ROLE_WRAPS || running_code() != run.code)
        return;
    if (opcode_roles[opcode] & ROLE_ENTERS && is_in_foreign_copy(cpython.current_thread()))
        return;
    if (state.places)
        note_habits(opcode, state);
    if (state.places && run.tried)
        try_place(state.places);
    else
        check_dispatch(opcode, state.places);
}

/* Whether the attribute of that name is what the layout finds at `offset`. */
static bool is_attribute(struct object *object, const char *name, uint32_t offset)
{
    struct object *value = python.PyObject_GetAttrString(object, name);
    python.Py_DecRef(value);
    return value && value == FIELD(struct object *, object, offset);
}

static bool code_agrees(struct object *code)
{
    return type_of(code) == cpython.PyCode_Type &&
           strcmp(slots_of(type_of(code))->name, "code") == 0 &&
           is_attribute(code, "co_filename", layout.code_file) &&
           is_attribute(code, "co_name", layout.code_short_name) &&
           is_attribute(code, layout.minor < 11 ? "co_name" : "co_qualname", layout.code_name) &&
           is_attribute(code, "co_consts", layout.code_constants) &&
           is_attribute(code, layout.minor < 10 ? "co_lnotab" : "co_linetable",
                        layout.code_lines) &&
           FIELD(int, code, layout.code_first_line) == 1 &&
           text_starts_with(text_at(code, layout.code_file), FILE_NAME);
}

/* The program's own trace function or monitor is not shown the proof, where it can be kept off. */
static bool evaluate(struct object *code, struct object *globals)
{
    void *thread = cpython.current_thread();
    if (python.PyThreadState_EnterTracing)
        python.PyThreadState_EnterTracing(thread);
    STORE(run.thread, evalsnoop_thread_pointer());
    struct object *result = python.PyEval_EvalCode(code, globals, globals);
    STORE(run.thread, 0);
    if (python.PyThreadState_LeaveTracing)
        python.PyThreadState_LeaveTracing(thread);
    python.Py_DecRef(result);
    return result != NULL;
}

/* The next three return EVALSNOOP_VERDICT_NONE if an exception came in between. */

static enum evalsnoop_verdict count_dispatches(struct object *code, struct object *globals)
{
    run.next = run.latest = run.failure = run.tried = 0;
    run.depth = 0;
    for (unsigned place = 0; place < PLACE_COUNT; place++)
        run.holds_site[place] = run.holds_stack[place] =
            place >= FIRST_STACK_PLACE || USABLE_REGISTERS >> place & 1;
    if (!evaluate(code, globals))
        return EVALSNOOP_VERDICT_NONE;
    if (run.failure)
        return run.failure;
    if (!run.next)
        return EVALSNOOP_VERDICT_NO_TABLE;
    return run.next == run.size ? EVALSNOOP_VERDICT_PROVED : EVALSNOOP_VERDICT_MISCOUNT;
}

static enum evalsnoop_verdict find_place(struct object *code, struct object *globals)
{
    for (run.tried = 1; run.tried < PLACE_COUNT; run.tried++) {
        run.next = run.latest = run.has_moved = 0;
        if (run.holds_site[run.tried] && !evaluate(code, globals))
            return EVALSNOOP_VERDICT_NONE;
        if (run.has_moved)
            return EVALSNOOP_VERDICT_PROVED;
    }
    return EVALSNOOP_VERDICT_NO_REGISTER;
}

static enum evalsnoop_verdict watch(struct object *code, struct object *bytes,
                                    struct object *globals)
{
    if (!code_agrees(code) || length_of(bytes) > MAX_SIZE ||
        (layout.runtime_thread &&
         FIELD(void *, python._PyRuntime, layout.runtime_thread) != cpython.current_thread()))
        return EVALSNOOP_VERDICT_WRONG_LAYOUT;
    run.code = code;
    run.expected = (const uint8_t *)python.PyBytes_AsString(bytes);
    run.size = length_of(bytes);
    enum evalsnoop_verdict verdict =
        routes_observe(true) ? count_dispatches(code, globals) : EVALSNOOP_VERDICT_READ_ONLY;
    if (verdict == EVALSNOOP_VERDICT_PROVED && layout.minor >= 11)
        verdict = find_place(code, globals);
    routes_observe(false);
    return verdict;
}

static struct object *mark(struct object *self, void *argument, void *unused)
{
    python.Py_IncRef(argument);
    return stub_mark_registers(argument);
}

static struct object *make_globals(void)
{
    static struct method method = {"mark", mark, ONE_ARGUMENT};
    return python.Py_BuildValue("{sN}", method.name, python.PyCFunction_NewEx(&method, NULL, NULL));
}

static enum evalsnoop_verdict attempt(void)
{
    struct object *code = python.Py_CompileString(source, FILE_NAME, AS_MODULE);
    struct object *bytes = code ? python.PyObject_GetAttrString(code, "co_code") : NULL;
    struct object *globals = bytes ? make_globals() : NULL;
    enum evalsnoop_verdict verdict = globals ? watch(code, bytes, globals) : EVALSNOOP_VERDICT_NONE;
    python.Py_DecRef(globals);
    python.Py_DecRef(bytes);
    python.Py_DecRef(code);
    return verdict;
}

struct proof proof_run(void)
{
    struct proof proof = {EVALSNOOP_VERDICT_NONE};
    for (int i = 0; i < ATTEMPTS && !proof.verdict; i++) {
        proof.verdict = attempt();
        if (!proof.verdict && !proof.exception[0])
            python.PyErr_Fetch(&proof.exception[0], &proof.exception[1], &proof.exception[2]);
        python.PyErr_Clear();
    }
    /* An exception at every attempt is no signal's, but an audit hook's that forbids compiling. */
    for (int i = 0; i < 3 && !proof.verdict; i++) {
        python.Py_DecRef(proof.exception[i]);
        proof.exception[i] = NULL;
    }
    proof.verdict = proof.verdict ? proof.verdict : EVALSNOOP_VERDICT_MISCOUNT;
    proof.habits = run.habits;
    proof.habits.site_place = run.tried;
    for (unsigned place = PLACE_COUNT; place--;)
        proof.habits.stack_place = run.holds_stack[place] ? place : proof.habits.stack_place;
    return proof;
}
