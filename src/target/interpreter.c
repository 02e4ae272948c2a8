#include "target/interpreter.h"

#include "base/fd.h"
#include "target/elf/elf_file.h"
#include "target/process/proc.h"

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
        if (image && es_elf_bias(image->segments, mapping, &found->bias))
            found->image = image;
    }
    return TRUE;
}
