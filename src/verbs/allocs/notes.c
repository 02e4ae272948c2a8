/* What a stock CPython cannot tell of its objects, and how a report says so. */
#include "verbs/allocs/allocs.h"

/* A version is its minor number times 100, plus its patch number. */
enum {
    FIRST_WITH_BIRTHS = 1300,
    FIRST_WITH_DEATHS = 1303,
};

#define WHY_NO_BIRTHS "a stock CPython before 3.13 has no hook that sees every object."
#define WHY_NO_DEATHS "a stock CPython before 3.13.3 has no hook that sees every object freed."

/* The version is unknown if the process ended before it could be looked at. */
static gboolean lacks(const EsRecording *recording, const EsProcessInfo *process,
                      const EsSchema *schema, guint64 first_version)
{
    static const char prefix[] = "CPython 3.";
    if (!process->has_agent)
        return FALSE;
    if (!g_str_has_prefix(process->runtime, prefix))
        return !es_table_size(es_recording_table(recording, schema));
    char *rest;
    guint64 minor = g_ascii_strtoull(process->runtime + sizeof prefix - 1, &rest, 10);
    guint64 patch = *rest == '.' ? g_ascii_strtoull(rest + 1, NULL, 10) : 0;
    return 100 * minor + patch < first_version;
}

static int count_lacking(const EsRecording *recording, const EsSchema *schema,
                         guint64 first_version)
{
    int count = 0;
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        count += lacks(recording, g_tree_node_value(at), schema, first_version);
    return count;
}

const char *es_allocs_note(const EsRecording *recording)
{
    int all = g_tree_nnodes(recording->processes);
    int no_births = count_lacking(recording, &es_types_schema, FIRST_WITH_BIRTHS);
    int no_deaths = json_object_get(recording->settings, "live")
                        ? count_lacking(recording, &es_live_schema, FIRST_WITH_DEATHS)
                        : 0;
    if (no_births && no_births == all)
        return "Objects are not counted by type: " WHY_NO_BIRTHS;
    if (no_deaths > no_births && no_births)
        return "Types cover only some of the processes: " WHY_NO_BIRTHS
               " Live objects cover fewer: " WHY_NO_DEATHS;
    if (no_births)
        return "Types cover only some of the processes: " WHY_NO_BIRTHS;
    if (!no_deaths)
        return NULL;
    return no_deaths == all ? "Live objects are not counted by type: " WHY_NO_DEATHS
                            : "Live objects cover only some of the processes: " WHY_NO_DEATHS;
}
