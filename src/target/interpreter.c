#include "target/interpreter.h"

#include "base/fd.h"
#include "target/elf_file.h"
#include "target/proc.h"

static gboolean find_bias(const EsImage *image, const EsMapping *code, guint64 *bias)
{
    for (guint i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && code->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < code->offset + (code->end - code->start)) {
            *bias = code->start - code->offset + segment->p_offset - segment->p_vaddr;
            return TRUE;
        }
    }
    return FALSE;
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
        if (image && find_bias(image, mapping, &found->bias))
            found->image = image;
    }
    return TRUE;
}
