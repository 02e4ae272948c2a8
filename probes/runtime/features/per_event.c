/* Plain USDT probes, with one hit for each event, for people's own scripts. docs/trace.md lists
 * them.
 *
 * Their semaphores lie beside the control block's `attention` flag, in the one 64-bit word that the
 * interpreter tests anyway. So it notices them at no further cost. That word has room for three
 * semaphores, which the probes share. */
#include "per_event.h"

#include <string.h>

#include "../core/adapter.h"
#include "../core/names.h"
#include "../core/usdt.h"

#include <sys/sdt.h>

/* sys/sdt.h can only name a semaphore that is a symbol of its own, and these are fields. */
#undef _SDT_SEMAPHORE
#define _SDT_SEMAPHORE(provider, probe) EMIT_SEMAPHORE(SEMAPHORE_OF_##probe)
#define EMIT_SEMAPHORE(offset) _SDT_ASM_1(_SDT_ASM_ADDR evalsnoop_control + offset)

#define STEP_SEMAPHORE 74
#define CALL_SEMAPHORE 76
#define ALLOC_SEMAPHORE 78
_Static_assert(offsetof(struct evalsnoop_control, step_semaphore) == STEP_SEMAPHORE &&
                   offsetof(struct evalsnoop_control, call_semaphore) == CALL_SEMAPHORE &&
                   offsetof(struct evalsnoop_control, alloc_semaphore) == ALLOC_SEMAPHORE,
               "an offset is wrong");

#define SEMAPHORE_OF_opcode STEP_SEMAPHORE
#define SEMAPHORE_OF_line STEP_SEMAPHORE
#define SEMAPHORE_OF_call CALL_SEMAPHORE
#define SEMAPHORE_OF_return CALL_SEMAPHORE
#define SEMAPHORE_OF_exception CALL_SEMAPHORE
#define SEMAPHORE_OF_function__entry CALL_SEMAPHORE
#define SEMAPHORE_OF_function__return CALL_SEMAPHORE
#define SEMAPHORE_OF_alloc ALLOC_SEMAPHORE

/* A compiler barrier. A probe's strings must be in memory when it is hit, and the compiler cannot
 * see that anything reads them. */
#define PUBLISH() __asm__ volatile("" : : : "memory")

struct strings {
    const char *name, *file;
};

/* Encodes two texts as C strings, in `scratch`. */
static struct strings encode(struct evalsnoop_name *scratch, struct evalsnoop_text name,
                             struct evalsnoop_text file)
{
    evalsnoop_compose(scratch, &(struct evalsnoop_description){.name = name, .file = file});
    char *end_of_name = scratch->text + scratch->name_size;
    memmove(end_of_name + 1, end_of_name, scratch->file_size);
    end_of_name[0] = end_of_name[1 + scratch->file_size] = '\0';
    PUBLISH();
    return (struct strings){scratch->text, end_of_name + 1};
}

static struct strings code_strings(const void *code, bool qualified, uint32_t *first_line)
{
    struct evalsnoop_description description = {.line = 0};
    evalsnoop_adapter->describe_code(code, &description);
    if (first_line)
        *first_line = description.line;
    return encode(&evalsnoop_thread.lane->name,
                  qualified || !description.short_name.data ? description.name
                                                            : description.short_name,
                  description.file);
}

static struct strings type_strings(const void *type)
{
    struct evalsnoop_description description = {.line = 0};
    evalsnoop_adapter->describe_type(type, &description);
    return encode(&evalsnoop_thread.lane->stack, description.name, description.file);
}

EVALSNOOP_PROBE_SITE void evalsnoop_fire_frame_at(enum frame_event event, const void *frame,
                                                  const void *code, uint32_t present_line,
                                                  bool was_running)
{
    if (!evalsnoop_thread.lane)
        return;
    /* CPython's own pair fires whenever a frame starts or stops running. */
    bool starts = event == FRAME_CALLED || event == FRAME_RESUMED;
    uint32_t first_line;
    struct strings function = code_strings(code, false, &first_line);
    int line = (int)(event == FRAME_CALLED ? first_line : present_line);
    if (starts)
        STAP_PROBE3(python, function__entry, function.file, function.name, line);
    else if (was_running)
        STAP_PROBE3(python, function__return, function.file, function.name, line);
    PUBLISH();

    if (event == FRAME_CALLED) {
        function = code_strings(code, true, &first_line);
        STAP_PROBE4(evalsnoop, call, function.file, function.name, first_line, frame);
    } else if (event == FRAME_ENDED) {
        function = code_strings(code, true, &first_line);
        STAP_PROBE4(evalsnoop, return, function.file, function.name, first_line, frame);
    }
}

void evalsnoop_fire_frame(enum frame_event event, const void *frame, const void *code)
{
    if (code)
        evalsnoop_fire_frame_at(event, frame, code,
                                event == FRAME_CALLED ? 0 : evalsnoop_adapter->line_of(frame),
                                frame == evalsnoop_adapter->current_frame());
}

EVALSNOOP_PROBE_SITE void evalsnoop_fire_exception(const void *frame, const void *code,
                                                   const void *type)
{
    if (!evalsnoop_thread.lane)
        return;
    struct strings function = code_strings(code, true, NULL), exception = type_strings(type);
    uint32_t line = evalsnoop_adapter->line_of(frame);
    STAP_PROBE4(evalsnoop, exception, function.file, function.name, line, exception.name);
}

EVALSNOOP_PROBE_SITE void evalsnoop_fire_step(const struct evalsnoop_step *step, uint32_t line)
{
    if (line) {
        struct strings function = code_strings(step->code, true, NULL);
        STAP_PROBE3(evalsnoop, line, function.file, function.name, line);
    }
    unsigned number = step->opcode;
    const char *constant =
        number < EVALSNOOP_OPCODES ? evalsnoop_adapter->opcodes[number].name : NULL;
    if (constant) {
        /* The name is copied, since its page may not be resident and BPF cannot fault it in. */
        char *name = evalsnoop_thread.lane->subject;
        memcpy(name, constant, strlen(constant) + 1);
        PUBLISH();
        STAP_PROBE2(evalsnoop, opcode, name, number);
    }
}

EVALSNOOP_PROBE_SITE void evalsnoop_fire_alloc(const void *type, size_t bytes)
{
    struct strings strings = type_strings(type);
    STAP_PROBE3(evalsnoop, alloc, strings.name, strings.file, bytes);
}
