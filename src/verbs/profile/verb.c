#include "base/error.h"
#include "export/text/listing.h"
#include "verbs/profile/profile.h"

static const EsOption view_options[] = {
    {"lines", 0, ES_FLAG(EsProfileConfig, lines), NULL, "group by line, not by function"},
    {"threads", 0, ES_FLAG(EsProfileConfig, threads), NULL, "show each thread by itself"},
    {"opcodes", 0, ES_FLAG(EsProfileConfig, opcodes), NULL,
     "add a histogram of the time in each opcode"},
    {NULL},
};

static const EsOption options[] = {
    {"frequency", 'F', ES_NUMBER(EsProfileConfig, sampling.frequency), "HZ",
     "samples a second on each CPU", "99", 1, 20000},
    {"native", 0, ES_FLAG(EsProfileConfig, sampling.native), NULL,
     "show C frames among the Python ones"},
    {"kernel", 0, ES_FLAG(EsProfileConfig, sampling.kernel), NULL, "show the kernel's frames too"},
    {"off-cpu", 0, ES_FLAG(EsProfileConfig, sampling.off_cpu), NULL,
     "show where threads wait, not where they run"},
    {"wall", 0, ES_FLAG(EsProfileConfig, sampling.wall), NULL,
     "show both where they run and where they wait"},
    {"tasks", 0, ES_FLAG(EsProfileConfig, tasks), NULL,
     "show the wall time of asyncio tasks and greenlets, the suspended ones too"},
    {"function", 'f', ES_LIST(EsConfig, functions), "GLOB",
     "only stacks through a NAME or FILE:NAME that matches"},
    {"max-entries", 0, ES_NUMBER(EsConfig, max_entries), "N",
     "distinct stacks that one second can have", "16384", 1, 1 << 24},
    {"per-process", 0, ES_FLAG(EsConfig, per_process), NULL, "keep each process's rows apart"},
    {NULL},
};

static EsPathDetail details(const void *data)
{
    const EsProfileConfig *config = data;
    return (config->lines ? ES_PATH_LINES : 0) | (config->threads ? ES_PATH_THREADS : 0) |
           (config->opcodes ? ES_PATH_OPCODES : 0);
}

static gboolean check(const EsConfig *common, const EsView *view, GError **error)
{
    const EsProfileConfig *config = (const EsProfileConfig *)common;
    const char *other = config->sampling.native    ? "native"
                        : config->sampling.kernel  ? "kernel"
                        : config->sampling.off_cpu ? "off-cpu"
                        : config->opcodes          ? "opcodes"
                                                   : NULL;
    return !config->tasks || !other ||
           es_misuse(error,
                     "leave one out; --tasks shows both running and waiting, by Python frames",
                     "--tasks does not go with --%s", other);
}

static const EsNeed *choose_needs(const EsConfig *config)
{
    return ((const EsProfileConfig *)config)->tasks ? es_task_profile_needs : es_profile_needs;
}

static void print(const EsText *text)
{
    gboolean is_of_tasks = json_is_true(json_object_get(text->recording->settings, "tasks"));
    (is_of_tasks ? es_print_task_profile : es_print_profile)(text);
}

const EsVerb es_profile_verb = {
    .contents = {"profile",
                 "A profile of the program",
                 {&es_samples_schema},
                 &(const EsPresenter){print, details, .columns = es_profile_columns}},
    .summary = "where time goes: by function, line or opcode; needs no probes",
    .examples = "  sudo evalsnoop profile -p 1234 -d 30\n"
                "  sudo evalsnoop profile --lines -- python3 app.py\n"
                "  sudo evalsnoop profile --native -o app.folded -p 1234\n"
                "  sudo evalsnoop profile --off-cpu --threads -p 1234 -d 5\n"
                "  sudo evalsnoop profile --tasks -p 1234 -d 10\n",
    .needs = es_profile_needs,
    .config_size = sizeof(EsProfileConfig),
    .options = {view_options, options},
    .check = check,
    .choose_needs = choose_needs,
};
