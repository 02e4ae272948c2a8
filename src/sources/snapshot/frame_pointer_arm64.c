/* The frame pointer points to a frame record: the address of the caller's record, and a return
 * address. gcc puts that at the bottom of a frame, and clang above the variables. So this takes the
 * first pair of words on the stack that looks like one. */
#include "sources/snapshot/frame_pointer.h"

#include <string.h>

#include "target/arch.h"

enum {
    MAX_FRAME_BYTES = 4096, /* that are searched */
};

static gboolean follows_call(EsHeap *heap, const EsCodeRegions *regions, guint64 address)
{
    if (address % 4 || !es_code_regions_contain(regions, address))
        return FALSE;
    guint32 instruction = es_heap_int(heap, address - 4);
    return instruction >> 26 == 0x25 /* bl */ || (instruction & 0xfffffc1f) == 0xd63f0000 /* blr */;
}

guint64 es_guess_frame_pointer(EsHeap *heap, const EsCodeRegions *regions,
                               const struct es_machine_record *machine, const GArray *natives)
{
    const EsNativeFrame *last = &g_array_index(natives, EsNativeFrame, natives->len - 1);
    guint64 sp = natives->len > 1 ? last[-1].end : machine->registers[ES_REGISTER_SP];
    struct {
        guint64 next, return_address;
    } record;
    for (guint64 at = sp; at - sp < MAX_FRAME_BYTES; at += sizeof(guint64)) {
        guint64 within = at - machine->stack_address;
        if (within >= machine->stack_size || machine->stack_size - within < sizeof record)
            break;
        memcpy(&record, machine->stack + within, sizeof record);
        if (record.next > at && record.next - machine->stack_address < machine->stack_size &&
            follows_call(heap, regions, es_arch_unsigned_address(record.return_address)))
            return at;
    }
    return 0;
}
