#include "recording/columns.h"
#include "verbs/profile/profile.h"

// clang-format off
static const EsColumn wall_time = SUM("wall_ns", "Wall time",
    "Time on the CPU, which is estimated from samples, plus time off it, which is measured.",
    .samples = ES_PROFILE_SAMPLES);

const EsSchema es_samples_schema = {
    "stacks", "Where the time went", "The stacks that the threads were found in.",
    {{&wall_time, ES_PROFILE_CPU, ES_PROFILE_OFF_CPU}, {.column = ES_PROFILE_CPU},
     {.column = ES_PROFILE_OFF_CPU}},
    .rank = ES_PROFILE_CPU, .names_matches = TRUE,
    .columns = {
        PROCESS,
        [ES_PROFILE_THREAD] = TEXT("thread", "Thread"),
        [ES_PROFILE_TID] = TID(NULL),
        [ES_PROFILE_OPCODE] = TEXT("opcode", "Opcode"),
        [ES_PROFILE_FRAMES] = FRAMES,
        [ES_PROFILE_SAMPLES] = SUM("samples", "Samples",
            "Times that the timer found a thread running; with --tasks, that a task was read. The "
            "time that n samples stand for is good to about 1 part in the square root of n.",
            "sample{s}"),
        [ES_PROFILE_CPU] = SUM("cpu_ns", "CPU time",
            "Time on the CPU. It is an estimate: each sample stands for one period of the timer.",
            "on the CPU", ESTIMATE(ES_PROFILE_SAMPLES)),
        [ES_PROFILE_WAITS] = SUM("waits", "Waits", "Times that a thread left the CPU.",
            "wait{s}"),
        [ES_PROFILE_OFF_CPU] = SUM("off_cpu_ns", "Off CPU",
            "The measured time that threads spent blocked, or waiting for a CPU. With --tasks, an "
            "estimate of the time that tasks spent so, or suspended.", "off the CPU"),
    },
};
// clang-format on
