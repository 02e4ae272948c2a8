/* The agent's files, what it offers, and the three ways into it. `within` is any address inside the
 * file that holds the interpreter. */
#pragma once

#define EVALSNOOP_PRELOAD_FILE "preload.so"
#define EVALSNOOP_AGENT_FILE "agent.so"
#define EVALSNOOP_MUSL_AGENT_FILE "agent-musl.so"

#define EVALSNOOP_AGENT_FEATURES                                                             \
    (EVALSNOOP_FEATURE_OPCODES | EVALSNOOP_FEATURE_ALLOCS | EVALSNOOP_FEATURE_ALLOC_STACKS | \
     EVALSNOOP_FEATURE_CALLS | EVALSNOOP_FEATURE_LINES | EVALSNOOP_FEATURE_GC |              \
     EVALSNOOP_FEATURE_GIL | EVALSNOOP_FEATURE_TRACE | EVALSNOOP_FEATURE_TRACE_LINES |       \
     EVALSNOOP_FEATURE_TRACE_EXCEPTIONS | EVALSNOOP_FEATURE_TRACE_C_CALLS |                  \
     EVALSNOOP_FEATURE_TRACE_USAGE | EVALSNOOP_FEATURE_STEPS | EVALSNOOP_FEATURE_LIVE |      \
     EVALSNOOP_FEATURE_SLOWEST | EVALSNOOP_FEATURE_LABELS | EVALSNOOP_FEATURE_PEAK |         \
     EVALSNOOP_FEATURE_TRACE_TASKS | EVALSNOOP_FEATURE_UNDER | EVALSNOOP_FEATURE_SITES)

/* A free-threaded build lacks these. There, memory is freed in another lane than it was taken in.
 */
#define EVALSNOOP_FEATURES_THAT_NEED_GIL (EVALSNOOP_FEATURE_GIL | EVALSNOOP_FREEING_FEATURES)

#pragma GCC visibility push(default)

/* For an interpreter that has not started. The agent starts just before its first bytecode. */
void evalsnoop_agent_preload(const void *within);

/* For a running interpreter, as one of its pending calls. Returns 0; or -1 with a Python exception
 * set, if a signal handler of the program raised one meanwhile. */
int evalsnoop_agent_start(const void *within);

/* For a .pth file, which loads the agent as the extension module of this name. Once the agent has
 * started this raises ImportError, so that there is no such module. */
#define EVALSNOOP_AGENT_MODULE "_evalsnoop_agent"
void *PyInit__evalsnoop_agent(void);

#pragma GCC visibility pop
