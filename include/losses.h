/* The one list of the ways in which data can go missing. BPF programs and the loader count them
 * under the same enum. Each row is X(constant, key in a recording, what the number counts). Braces
 * hold the singular and the plural, as es_text_for_count() reads them. */
#pragma once

#define ES_LOSSES(X)                                                                               \
    X(TABLE_FULL, "table_full", "event{s} did not fit in the tables; raise --max-entries")         \
    X(DETAILS, "details",                                                                          \
      "event{ lacks its|s lack their} pairs, callers or stacks; raise --max-entries")              \
    X(EVENTS, "events",                                                                            \
      "event{ is|s are} missing because evalsnoop fell behind; narrow the trace with -f")          \
    X(DUTY_OFF, "duty_off_ms",                                                                     \
      "millisecond{s} went untraced under --duty; every count and sum is an estimate, scaled up "  \
      "from the rest")                                                                             \
    X(UNREADABLE, "unreadable", "record{s} could not be read from the target's memory")            \
    X(UNNAMED, "unnamed", "name{s} never arrived; {its|their} rows are shown as <unknown ...>")    \
    X(NAME_CUT, "name_cut", "name{ was|s were} too long, and {is|are} shown cut short")            \
    X(TARGET_MEMORY, "target_memory",                                                              \
      "event{ was|s were} dropped because the target ran out of memory")                           \
    X(TAIL_MISSING, "tail_missing",                                                                \
      "process{es} ended before {its|their} last counts could be fetched; those may be missing")   \
    X(LATE_ATTACH, "late_attach",                                                                  \
      "interpreter{s} started faster than {it|they} could be attached; {its|their} start is "      \
      "missing")                                                                                   \
    X(UNTRACED, "untraced_process", "interpreter{s} could not be traced, and {is|are} left out")   \
    X(AGENT_JIT, "agent_jit",                                                                      \
      "interpreter{s} turned the JIT on, so the agent stopped counting there; set PYTHON_JIT=0")   \
    X(AGENT_UNHOOKED, "agent_unhooked",                                                            \
      "interpreter{s} removed the agent's hook from the allocator, so the agent stopped counting " \
      "there")                                                                                     \
    X(AGENT_STOPPED, "agent_stopped",                                                              \
      "interpreter{s} could no longer be counted exactly, so the agent stopped counting there")    \
    X(UNEXAMINED, "unexamined_process",                                                            \
      "program{s} ended before evalsnoop could look at {it|them}; {if it was an interpreter, it "  \
      "is|any interpreters among them are} missing")                                               \
    X(BUFFER_FULL, "buffer_full",                                                                  \
      "{sample or pause was|samples or pauses were} dropped because evalsnoop fell behind; for "   \
      "samples, lower -F")                                                                         \
    X(THREAD_UNREADABLE, "thread_unreadable",                                                      \
      "sample{ was|s were} dropped because the list of threads could not be followed")             \
    X(FRAME_UNREADABLE, "frame_unreadable",                                                        \
      "sample{ was|s were} dropped because a frame could not be read")                             \
    X(CODE_UNREADABLE, "code_unreadable",                                                          \
      "sample{ was|s were} dropped because a code object could not be read")                       \
    X(STACK_TORN, "stack_torn",                                                                    \
      "sample{ was|s were} dropped because a frame was only half linked")                          \
    X(STACK_UNSEEN, "stack_unseen",                                                                \
      "{sample or wait is of a thread|samples or waits are of threads} that had run no bytecode "  \
      "since the attach; {it is|they are} shown as [not seen yet]")                                \
    X(STACK_CUT, "stack_cut",                                                                      \
      "stack{ was|s were} too deep; {its|their} outer frames are shown as [cut]")                  \
    X(NATIVE_CUT, "native_cut",                                                                    \
      "stack{ lacks its|s lack their} outer native frames, and show{s|} [native frames cut]")      \
    X(STACK_UNKNOWN, "stack_unknown",                                                              \
      "stack{s} could not be read, and {is|are} shown as [unknown]")                               \
    X(UNJUDGED, "unjudged",                                                                        \
      "{wait or hold|waits or holds} of the GIL had not ended, and {its stack|their stacks} "      \
      "could not "                                                                                 \
      "be read to apply -f; {it counts|they count} only if {it ends|they end} while tracing")      \
    X(LIST_BROKEN, "list_broken",                                                                  \
      "list{s} of threads, tasks or objects could not be followed to the end; some threads, "      \
      "tasks "                                                                                     \
      "or greenlets may be missing")                                                               \
    X(TASKS_UNKNOWN, "tasks_unknown",                                                              \
      "look{s} at asyncio found a build whose tasks cannot be read; they are left out")            \
    X(GREENLETS_UNKNOWN, "greenlets_unknown",                                                      \
      "look{s} at greenlets found a free-threaded build or a greenlet before 2.0; they are left "  \
      "out")                                                                                       \
    X(WAIT_UNTIMED, "wait_untimed",                                                                \
      "wait{ was|s were} not timed because too many threads were waiting")                         \
    X(WAIT_DROPPED, "wait_dropped",                                                                \
      "{wait for the GIL or hold of it was|waits for the GIL or holds of it were} dropped "        \
      "because evalsnoop fell behind")                                                             \
    X(PROCESS_EVENTS, "process_events",                                                            \
      "notice{s} of fork, exec or exit {was|were} dropped; short-lived processes may be missing")

#define ES_LOSS_CONSTANT(constant, key, text) ES_LOSS_##constant,

typedef enum {
    ES_LOSSES(ES_LOSS_CONSTANT) ES_LOSS_COUNT
} EsLoss;
