#include "target/interpreter.h"

#include "base/fd.h"
#include "target/elf/elf_file.h"
#include "target/process/proc.h"

EsInterpreter es_interpreter_in(const EsImage *image, guint64 bias)
{
    if (!image || !image->probes.control)
        return (EsInterpreter){image, bias};
    return (EsInterpreter){image, bias, {image, bias, EVALSNOOP_VERDICT_PROVED}};
}

EsInterpreter es_interpreter_with(const EsImage *image, const EsImage *agent)
{
    return (EsInterpreter){image, .provider = es_interpreter_in(agent, 0).provider};
}

gboolean es_interpreter_find(guint pid, EsInterpreter *found, GError **error)
{
    *found = (EsInterpreter){NULL};
    g_autoptr(GArray) mappings = es_proc_mappings(pid, error);
    if (!mappings)
        return FALSE;
    for (guint i = 0; i < mappings->len && !found->image; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (!mapping->executable || !mapping->inode)
            continue;
        g_auto(EsFd) fd = es_proc_open_mapped(pid, mapping);
        const EsImage *image = fd < 0 ? NULL : es_image_of(fd, mapping->path);
        guint64 bias;
        if (image && !image->is_agent && es_elf_bias(image->segments, mapping, &bias))
            *found = es_interpreter_in(image, bias);
    }
    if (found->image && es_interpreter_is_stock(found))
        found->provider = es_provider_find_agent(pid, mappings);
    return TRUE;
}
