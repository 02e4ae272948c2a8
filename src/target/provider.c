#include "target/provider.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "target/cpython/layout.h"
#include "target/elf/elf_file.h"
#include "target/process/proc.h"

guint64 es_agent_features_in(const EsImage *interpreter)
{
    const EsLayout *layout = es_layout_of(interpreter, NULL);
    gboolean is_free_threaded = layout && layout->walk.code_copies;
    return ES_AGENT_FEATURES & ~(is_free_threaded ? EVALSNOOP_FEATURES_THAT_NEED_GIL : 0);
}

/* The search is repeated whenever the process maps code, so it opens only the likely files. */
static gboolean may_be_agent(const EsMapping *mapping)
{
    return mapping->executable && mapping->inode &&
           (strstr(mapping->path, "agent") || strstr(mapping->path, "evalsnoop") ||
            g_str_has_prefix(mapping->path, "/memfd:"));
}

/* Until the dynamic linker has mapped the agent's data, other bytes lie in its place. */
static guint32 read_verdict(guint pid, const EsProvider *agent)
{
    if (agent->image->probes.abi != EVALSNOOP_ABI)
        return EVALSNOOP_VERDICT_PROVED; /* it cannot be read, and is refused for its ABI */
    struct evalsnoop_control control;
    g_auto(EsFd) memory = es_proc_open_memory(pid, O_RDONLY, NULL);
    gboolean is_mapped = memory >= 0 &&
                         es_memory_read(memory, es_provider_control(agent), &control,
                                        offsetof(struct evalsnoop_control, bell_count)) &&
                         memcmp(control.magic, EVALSNOOP_MAGIC, sizeof control.magic) == 0;
    return is_mapped ? control.verdict : EVALSNOOP_VERDICT_NONE;
}

static gboolean read_agent(guint pid, const EsMapping *mapping, EsProvider *agent)
{
    g_auto(EsFd) fd = es_proc_open_mapped(pid, mapping);
    agent->image = fd < 0 ? NULL : es_image_of(fd, mapping->path);
    if (!agent->image || !agent->image->is_agent ||
        !es_elf_bias(agent->image->segments, mapping, &agent->bias))
        return FALSE;
    agent->verdict = read_verdict(pid, agent);
    return agent->verdict != EVALSNOOP_VERDICT_SPARE;
}

EsProvider es_provider_find_agent(guint pid, const GArray *mappings)
{
    EsProvider found = {NULL};
    gboolean is_promised = FALSE;
    for (guint i = 0; i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (!may_be_agent(mapping))
            continue;
        EsProvider agent = {NULL};
        if (strstr(mapping->path, "/preload.so"))
            is_promised = TRUE;
        else if (found.verdict == EVALSNOOP_VERDICT_NONE && read_agent(pid, mapping, &agent))
            found = agent;
    }
    found.is_promised = is_promised;
    return found;
}
