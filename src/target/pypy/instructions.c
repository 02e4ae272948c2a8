#include "target/pypy/instructions.h"

#include <string.h>

#include "bpf/pypy.h"

enum {
    LEA_BYTES = 7,
    SKIP_LIST_BYTES = 768, /* the functions that insert, remove and search lie within this */
    SKIP_LIST_USES = 3,
    VMPROF_BYTES = 4096,
};

static gboolean is_wide(guint8 prefix)
{
    return (prefix & ~0x04) == 0x48;
}

/* The address that `lea ADDRESS(%rip), REGISTER` gives, or 0 for another instruction. */
static guint64 address_taken(const EsSectionCopy *code, guint64 at)
{
    const guint8 *bytes = es_section_at(code, at, LEA_BYTES);
    if (!bytes || !is_wide(bytes[0]) || bytes[1] != 0x8d || (bytes[2] & 0xc7) != 0x05)
        return 0;
    gint32 distance;
    memcpy(&distance, bytes + 3, sizeof distance);
    return at + LEA_BYTES + distance;
}

/* The first address that the code from `start` on takes, if it takes that one often. */
static guint64 list_used_from(const EsSectionCopy *code, guint64 start)
{
    guint64 first = 0;
    guint uses = 0;
    for (guint64 at = start; at - start < SKIP_LIST_BYTES; at++) {
        guint64 address = address_taken(code, at);
        first = first ? first : address;
        uses += address && address == first;
    }
    return uses >= SKIP_LIST_USES ? first : 0;
}

/* A new node gets its height from `rand() & 3`: a call, direct or not, and then `test $3, %al`. */
guint64 es_pypy_find_traces(const EsSectionCopy *code)
{
    const guint8 *all = es_section_at(code, code->start, code->size);
    guint64 found = 0;
    for (gsize at = 0; at + 8 <= code->size; at++) {
        const guint8 *bytes = all + at;
        if (bytes[6] != 0xa8 || bytes[7] != 3 ||
            (bytes[1] != 0xe8 && (bytes[0] != 0xff || bytes[1] != 0x15)))
            continue;
        guint64 list = list_used_from(code, code->start + at);
        if (list && found && list != found)
            return 0;
        found = list ? list : found;
    }
    return found;
}

/* vmprof reads no other field, and first tests that the block is ready:
 * `cmpl $42, (%rax); jne ...; mov OFFSET(%rax), REGISTER`. */
guint es_pypy_find_stack_field(const EsSectionCopy *code, guint64 near)
{
    static const guint8 test[] = {0x83, 0x38, ES_PYPY_THREAD_READY, 0x75};
    guint found = 0;
    for (guint64 at = near - VMPROF_BYTES; at != near + VMPROF_BYTES; at++) {
        const guint8 *bytes = es_section_at(code, at, 9);
        if (!bytes || memcmp(bytes, test, sizeof test) != 0 || !is_wide(bytes[5]) ||
            bytes[6] != 0x8b || (bytes[7] & 0xc7) != 0x40)
            continue;
        if (found && bytes[8] != found)
            return 0;
        found = bytes[8];
    }
    return found;
}
