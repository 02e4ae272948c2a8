/* Copying one of CPython's handlers to the end of a stub, so that the stub need not jump to it.
 *
 * That jump would cost more than all the rest of the stub. It also fills half of the history from
 * which the processor predicts the next dispatch.
 *
 * Only the handler's straight path is copied, and only if that comes to its dispatch without a
 * call. Each branch off that path leads into the original. So no return address ever points into a
 * copy, and whatever unwinds the stack finds CPython's own code there. */
#pragma once

#include "agent/dispatch/encode_x86_64.h"

enum {
    MAX_COPY_BYTES = 512,
};

struct x86_instruction {
    enum {
        FLOW_UNKNOWN, /* or unfit to be copied; the other members are then not set */
        FLOW_ONWARD,
        FLOW_DIRECT, /* a jump to `target`, under `condition` */
        FLOW_INDIRECT,
    } flow;
    unsigned size;
    enum condition condition;
    const uint8_t *target; /* of a direct jump, or of an operand that is relative to %rip */
    unsigned relative_at;  /* where the offset of such an operand lies; 0 if there is none */
};

#pragma GCC visibility push(hidden)

struct x86_instruction x86_decode(const uint8_t *start);

/* Writes at the cursor what does the same as a jump to `handler`. If it returns false, it has left
 * the cursor where it was. */
bool x86_put_copy(const void *handler);

#pragma GCC visibility pop
