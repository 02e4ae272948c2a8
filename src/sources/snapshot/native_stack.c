#include "sources/snapshot/native_stack.h"

#include <string.h>
#include <unistd.h>

#include "sources/sampler/native.h"
#include "sources/snapshot/frame_pointer.h"

struct EsNativeStacks {
    EsHeap *heap;
    EsCodeMap *map;
    struct es_machine_record machine;
    struct es_stack_record record;
};

static gboolean is_still_there(void *heap)
{
    return es_heap_is_there(heap);
}

EsNativeStacks *es_native_stacks_new(EsHeap *heap)
{
    EsNativeStacks *stacks = g_new0(EsNativeStacks, 1);
    stacks->heap = heap;
    stacks->map = es_code_map_new(heap->pid, is_still_there, heap);
    stacks->machine.first_stack_pointer = es_proc_first_stack_pointer(heap->pid);
    return stacks;
}

void es_native_stacks_free(EsNativeStacks *stacks)
{
    es_code_map_free(stacks->map);
    g_free(stacks);
}

static void copy_machine(EsNativeStacks *stacks, const EsThreadHalt *halt)
{
    struct es_machine_record *machine = &stacks->machine;
    machine->registers[ES_REGISTER_SP] = machine->stack_address = halt->sp;
    machine->registers[ES_REGISTER_IP] = halt->ip;
    machine->registers[ES_REGISTER_FP] = 0;
    /* The read ends early at the top of the stack. */
    gssize size =
        pread(stacks->heap->walker.source, machine->stack, sizeof machine->stack, (off_t)halt->sp);
    machine->stack_size = MAX(size, 0);
}

/* A frame pointer that was worked out is believed only if it leads to the outermost frame. */
static gboolean unwind(EsNativeStacks *stacks, const EsCodeRegions *regions, GArray *natives)
{
    struct es_machine_record *machine = &stacks->machine;
    guint64 unmapped;
    if (es_unwind(regions, machine, FALSE, natives, &unmapped))
        return TRUE;
    if (!natives->len || !(machine->registers[ES_REGISTER_FP] =
                               es_guess_frame_pointer(stacks->heap, regions, machine, natives)))
        return FALSE;
    g_autoptr(GArray) further = g_array_new(FALSE, FALSE, sizeof(EsNativeFrame));
    if (!es_unwind(regions, machine, FALSE, further, &unmapped))
        return FALSE;
    g_array_append_vals(g_array_set_size(natives, 0), further->data, further->len);
    return TRUE;
}

GPtrArray *es_native_stack(EsNativeStacks *stacks, guint tid, const EsThreadHalt *halt,
                           const EsChain *chain, gboolean *is_whole)
{
    EsThreadHalt after;
    copy_machine(stacks, halt);
    if (chain->outcome != ES_CHAIN_WHOLE || !es_proc_thread_halt(stacks->heap->pid, tid, &after) ||
        memcmp(halt, &after, sizeof after) != 0)
        return NULL;

    g_autoptr(GArray) natives = g_array_new(FALSE, FALSE, sizeof(EsNativeFrame));
    es_code_map_refresh(stacks->map, halt->ip);
    g_autoptr(GArray) regions = es_code_map_regions(stacks->map);
    EsUnwound unwound = {&stacks->machine, &stacks->record, natives,
                         unwind(stacks, regions, natives)};
    for (guint i = 0; i < natives->len; i++)
        es_code_map_name(stacks->map, &g_array_index(natives, EsNativeFrame, i).code);

    /* The sampler's code has its frames leaf first. */
    guint depth = stacks->record.depth = chain->frames->len;
    const EsFrame *python[ES_MAX_DEPTH];
    stacks->record.cut = chain->is_cut;
    for (guint i = 0; i < depth; i++) {
        python[i] = chain->frames->pdata[depth - 1 - i];
        stacks->record.frames[i].anchor = g_array_index(chain->anchors, guint32, depth - 1 - i);
    }
    g_autoptr(GPtrArray) mixed = g_ptr_array_new();
    *is_whole = es_add_mixed_frames(mixed, &unwound, python);
    if (chain->is_cut)
        g_ptr_array_add(mixed, (gpointer)es_marker_frame("[cut]"));
    GPtrArray *frames = g_ptr_array_sized_new(mixed->len);
    for (guint i = mixed->len; i--;)
        g_ptr_array_add(frames, mixed->pdata[i]);
    return frames;
}
