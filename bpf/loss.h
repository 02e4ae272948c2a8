/* The one list of the ways in which data can go missing. BPF programs and the loader count them
 * under the same enum. Each row is X(constant, key in a recording, what the number counts). */
#pragma once

#define ES_LOSSES(X)                                                                              \
    X(TABLE_FULL, "table_full", "events did not fit in the tables; raise --max-entries")          \
    X(DETAILS, "details", "events lack their pairs, callers or stacks; raise --max-entries")      \
    X(EVENTS, "events",                                                                           \
      "events are missing because evalsnoop fell behind; narrow the trace with -f")               \
    X(DUTY_OFF, "duty_off_ms",                                                                    \
      "milliseconds went untraced under --duty; every count and sum is an estimate, scaled up "   \
      "from the rest")                                                                            \
    X(UNREADABLE, "unreadable", "records could not be read from the target's memory")             \
    X(UNNAMED, "unnamed", "names never arrived; their rows are shown as <unknown ...>")           \
    X(NAME_CUT, "name_cut", "names were too long, and are shown cut short")                       \
    X(TARGET_MEMORY, "target_memory", "events were dropped because the target ran out of memory") \
    X(TAIL_MISSING, "tail_missing",                                                               \
      "processes ended before their last counts could be fetched; those may be missing")          \
    X(LATE_ATTACH, "late_attach",                                                                 \
      "interpreters started faster than they could be attached; their start is missing")          \
    X(UNTRACED, "untraced_process", "interpreters could not be traced, and are left out")         \
    X(UNEXAMINED, "unexamined_process",                                                           \
      "programs ended before evalsnoop could look at them; any interpreters among them are "      \
      "missing")                                                                                  \
    X(BUFFER_FULL, "buffer_full",                                                                 \
      "samples or pauses were dropped because evalsnoop fell behind; for samples, lower -F")      \
    X(THREAD_UNREADABLE, "thread_unreadable",                                                     \
      "samples were dropped because the list of threads could not be followed")                   \
    X(FRAME_UNREADABLE, "frame_unreadable",                                                       \
      "samples were dropped because a frame could not be read")                                   \
    X(CODE_UNREADABLE, "code_unreadable",                                                         \
      "samples were dropped because a code object could not be read")                             \
    X(STACK_TORN, "stack_torn", "samples were dropped because a frame was only half linked")      \
    X(STACK_UNSEEN, "stack_unseen",                                                               \
      "samples or waits are of threads that had run no bytecode since the attach; they are "      \
      "shown as [not seen yet]")                                                                  \
    X(STACK_CUT, "stack_cut", "stacks were too deep; their outer frames are shown as [cut]")      \
    X(NATIVE_CUT, "native_cut",                                                                   \
      "stacks lack their outer native frames, and show [native frames cut]")                      \
    X(WAIT_UNTIMED, "wait_untimed", "waits were not timed because too many threads were waiting") \
    X(PROCESS_EVENTS, "process_events",                                                           \
      "notices of fork, exec or exit were dropped; short-lived processes may be missing")

#define ES_LOSS_CONSTANT(constant, key, text) ES_LOSS_##constant,

typedef enum {
    ES_LOSSES(ES_LOSS_CONSTANT) ES_LOSS_COUNT
} EsLoss;
