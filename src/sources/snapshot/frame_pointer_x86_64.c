/* The frame pointer is worked out from the stack pointer, by reading the function's prologue.
 * After `mov %rsp,%rbp`, a function pushes some registers and may subtract from the stack pointer.
 * Compilers mix other instructions in. The common ones are stepped over, and any other ends the
 * attempt, since to guess would put false frames into a stack. */
#include "sources/snapshot/frame_pointer.h"

#include <string.h>

#define IS_ONE_OF(byte, set) (memchr(set, byte, sizeof(set) - 1) != NULL)

enum {
    MAX_FUNCTION_BYTES = 4096, /* that are searched for a prologue */
    SLACK_BYTES = 16,          /* the last instruction may be read this far past their end */
};

static const guint8 set_frame_pointer[] = {0x48, 0x89, 0xe5};

static gint32 int_at(const guint8 *code)
{
    gint32 number;
    memcpy(&number, code, sizeof number);
    return number;
}

/* The length of a ModRM byte with what it brings along. */
static guint operand_bytes(const guint8 *at)
{
    guint mode = *at >> 6, has_index = mode != 3 && (*at & 7) == 4;
    guint base = at[has_index] & 7;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/* Of an instruction that leaves the stack pointer alone, from its opcode on; 0 for any other. */
static guint plain_bytes(const guint8 *at, gboolean is_wide)
{
    if (at[0] >= 0xb8 && at[0] <= 0xbf) /* mov of a constant */
        return is_wide ? 9 : 5;
    if (at[0] == 0x0f) /* moves that widen, and those of SSE */
        return IS_ONE_OF(at[1], "\x10\x11\x28\x29\x57\x6e\x6f\xb6\xb7\xef")
                   ? 2 + operand_bytes(at + 2)
                   : 0;
    if (IS_ONE_OF(at[0], "\x31\x39\x3b\x63\x85\x89\x8b\x8d")) /* xor, cmp, test, mov, lea */
        return 1 + operand_bytes(at + 1);
    if (IS_ONE_OF(at[0], "\x80\x83") && (at[1] >> 3 & 7) == 7) /* cmp with a constant */
        return 2 + operand_bytes(at + 1);
    return 0;
}

/* A call, a jump or a system call, before which a prologue is complete. */
static gboolean is_branch(const guint8 *at)
{
    return IS_ONE_OF(at[0], "\xe8\xe9\xeb") || at[0] >> 4 == 7 ||
           (at[0] == 0x0f && (at[1] >> 4 == 8 || at[1] == 0x05));
}

static gint64 height_after(const guint8 *at, const guint8 *end)
{
    for (gint64 height = 0; at < end;) {
        if (memcmp(at, "\x48\x83\xec", 3) == 0) /* sub $N,%rsp */
            return height + (gint8)at[3];
        if (memcmp(at, "\x48\x81\xec", 3) == 0)
            return height + int_at(at + 3);
        at += IS_ONE_OF(*at, "\x64\x66\xf2\xf3");
        guint8 rex = *at >> 4 == 4 ? *at++ : 0;
        if (is_branch(at))
            return height;
        gboolean is_push = *at >> 3 == 0x50 >> 3;
        guint length = is_push ? 1 : plain_bytes(at, rex & 8);
        if (!length)
            return -1;
        height += is_push ? 8 : 0;
        at += length;
    }
    return -1;
}

/* `code` is what comes before some instruction of a function. Returns how far the frame pointer is
 * above the stack pointer there, or -1 if that is not plain. Sets `start` to the offset at which
 * the frame was set up, which may be in another function. */
static gint64 frame_pointer_height(const guint8 *code, gsize size, gsize *start)
{
    for (*start = size; (*start)--;)
        if (size - *start >= sizeof set_frame_pointer &&
            memcmp(code + *start, set_frame_pointer, sizeof set_frame_pointer) == 0)
            return height_after(code + *start + sizeof set_frame_pointer, code + size);
    return -1;
}

/* Where the call that ends with these five bytes goes, if it is a direct one; else 0. */
static guint64 direct_call_target(const guint8 *code, guint64 return_address)
{
    return code[0] == 0xe8 ? return_address + int_at(code + 1) : 0;
}

/* Whether these first eight bytes of a function only jump through a pointer, as in a PLT. */
static gboolean is_jump_stub(const guint8 *code)
{
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    code += *code == 0xf2;
    return code[0] == 0xff && code[1] == 0x25;
}

static gboolean is_in_function(const EsCodeRegions *regions, guint64 address, const EsCodeAt *known)
{
    EsCodeAt found;
    return es_code_regions_find(regions, address, &found) && found.image == known->image &&
           (known->location.symbol || known->location.function) &&
           found.location.symbol == known->location.symbol &&
           found.location.function == known->location.function;
}

/* Whether the return address above this frame pointer can be that of a call to the function. */
static gboolean may_return_from(EsHeap *heap, const EsCodeRegions *regions, guint64 frame_pointer,
                                const EsCodeAt *function)
{
    guint64 return_address = es_heap_word(heap, frame_pointer + 8);
    guint8 call[5], start[8];
    es_heap_read(heap, return_address - sizeof call, call, sizeof call);
    guint64 target = direct_call_target(call, return_address);
    return !target || is_in_function(regions, target, function) ||
           (es_heap_read(heap, target, start, sizeof start) && is_jump_stub(start));
}

guint64 es_guess_frame_pointer(EsHeap *heap, const EsCodeRegions *regions,
                               const struct es_machine_record *machine, const GArray *natives)
{
    const __u64 *registers = machine->registers;
    const EsNativeFrame *last = &g_array_index(natives, EsNativeFrame, natives->len - 1);
    guint64 sp = natives->len > 1 ? last[-1].end : registers[ES_REGISTER_SP];
    guint64 ip = natives->len > 1 ? es_heap_word(heap, sp - 8) : registers[ES_REGISTER_IP];
    guint8 code[MAX_FUNCTION_BYTES + SLACK_BYTES] = {0};
    gsize start;
    es_heap_read(heap, ip - MAX_FUNCTION_BYTES, code, MAX_FUNCTION_BYTES);
    gint64 height = frame_pointer_height(code, MAX_FUNCTION_BYTES, &start);
    return height >= 0 && is_in_function(regions, ip - MAX_FUNCTION_BYTES + start, &last->code) &&
                   may_return_from(heap, regions, sp + height, &last->code)
               ? sp + height
               : 0;
}
