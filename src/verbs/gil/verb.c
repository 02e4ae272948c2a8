#include "base/error.h"
#include "verbs/gil/gil.h"

static const EsOption options[] = {
    {"no-probes", 0, ES_FLAG(EsGilConfig, no_probes), NULL,
     "time waits from the kernel alone, and load no agent"},
    {NULL},
};

static const EsNeed *choose_needs(const EsConfig *config)
{
    if (config->functions)
        return es_gil_probed_needs;
    return ((const EsGilConfig *)config)->no_probes ? es_gil_unprobed_needs : es_gil_needs;
}

static gboolean check(const EsConfig *config, const EsView *view, GError **error)
{
    return !config->functions || !((const EsGilConfig *)config)->no_probes ||
           es_misuse(
               error, "leave one of them out",
               "-f does not go with --no-probes: the kernel does not see where a thread waits");
}

#define NO_GIL "free-threaded, and the GIL is off"
#define ONLY_LONG_HOLDS                                                                    \
    "the kernel sees a hold only while another thread waits. Stacks cover the holds that " \
    "kept one waiting for 1 ms or more."

static guint count_without_gil(const EsRecording *recording)
{
    guint count = 0;
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at)) {
        const EsProcessInfo *process = g_tree_node_value(at);
        count += process->is_unprobed && process->lacks_gil;
    }
    return count;
}

gboolean es_gil_is_absent(const EsRecording *recording)
{
    guint all = g_tree_nnodes(recording->processes);
    return all && count_without_gil(recording) == all;
}

static const char *note_unknown(const EsRecording *recording)
{
    if (es_recording_is_under(recording))
        return "Time held is unknown with -f: one hold can span many calls. A stack is that at the "
               "end of its hold.";
    if (es_gil_is_absent(recording))
        return "There is no GIL to wait for: the interpreter is " NO_GIL ".";
    guint all = g_tree_nnodes(recording->processes), without_gil = count_without_gil(recording);
    guint timed = es_recording_count_unprobed(recording) - without_gil;
    g_autofree char *note = g_strconcat(
        !timed ? ""
        : timed + without_gil == all
            ? "Time held is unknown without probes: " ONLY_LONG_HOLDS
            : "Time held is unknown for the processes without probes: " ONLY_LONG_HOLDS,
        timed && without_gil ? " " : "",
        without_gil ? "Some processes have no GIL to wait for: they are " NO_GIL "." : "", NULL);
    return *note ? es_constant(note) : NULL;
}

const EsVerb es_gil_verb = {
    .contents = {"gil",
                 "Who waited for the GIL, and who held it",
                 {&es_threads_schema, &es_holders_schema},
                 &(const EsPresenter){es_print_gil},
                 .note = note_unknown},
    .summary = "who waits for the GIL, and who holds it meanwhile",
    .examples = "  sudo evalsnoop gil -p 1234 -d 10s\n"
                "  sudo evalsnoop gil -o holders.html -- python3 app.py\n",
    .needs = es_gil_needs,
    .check = check,
    .choose_needs = choose_needs,
    .config_size = sizeof(EsGilConfig),
    .options = {es_no_options, es_under_options, options, es_table_options, es_duty_options},
};
