/* On arm64, gcc makes these four instructions of a `switch`:
 *
 *     ldrh wA, [xTABLE, wINDEX, uxtw #1]
 *     adr  xB, BASE
 *     add  xA, xB, wA, sxth #2
 *     br   xA
 *
 * An entry of 16 bits cannot lead out of the interpreter's code. So they are replaced, once, by
 * three that go through a table of whole addresses in the agent. Its address is put at the start of
 * the old table, which nothing reads any more. */
#include "agent/dispatch/switch.h"

#include <string.h>

#include "agent/dispatch/stubs.h"
#include "agent/dispatch/table.h"
#include "agent/python.h"

enum {
    SEQUENCE = 4,
    LOOK_BACK = 32, /* how many instructions earlier the table's address may be worked out */
    REGISTER_MASK = 31,
    /* Instructions, with zeros for their operands. */
    LDRH_INDEXED = 0x78605800,
    ADR = 0x10000000,
};
#define ADRP 0x90000000U
#define ADD_IMMEDIATE 0x91000000U
#define ADD_HALF_WORD 0x8b20a800U
#define BR 0xd61f0000U
#define LDR 0xf9400000U
#define LDR_INDEXED 0xf8605800U
#define NOP 0xd503201fU

static const void *cases[EVALSNOOP_OPCODES];
static const void *targets[EVALSNOOP_OPCODES]; /* what the new instructions go through */
static unsigned first, last;                   /* opcodes; `last` is 0 until it has been found */

/* An instruction's three registers. */
static unsigned result_of(uint32_t instruction)
{
    return instruction & REGISTER_MASK;
}

static unsigned left_of(uint32_t instruction)
{
    return instruction >> 5 & REGISTER_MASK;
}

static unsigned right_of(uint32_t instruction)
{
    return instruction >> 16 & REGISTER_MASK;
}

static uint32_t encode(uint32_t operation, unsigned result, unsigned left, unsigned right)
{
    return operation | result | left << 5 | right << 16;
}

/* The signed 21 bits of an `adr` or an `adrp`. */
static intptr_t distance_of(uint32_t instruction)
{
    return (int32_t)(instruction << 8 & 0xffffe000) / (1 << 11) + (int)(instruction >> 29 & 3);
}

static bool is_sequence(const uint32_t *code)
{
    unsigned a = result_of(code[0]), b = result_of(code[1]);
    return code[0] == encode(LDRH_INDEXED, a, left_of(code[0]), right_of(code[0])) &&
           (code[1] & 0x9f000000) == ADR && code[2] == encode(ADD_HALF_WORD, a, b, a) &&
           code[3] == encode(BR, 0, a, 0);
}

/* The nearest instruction before `code` that is of a kind, and sets that register; or NULL. */
static const uint32_t *setter_of(const uint32_t *code, unsigned number, uint32_t kind,
                                 uint32_t mask)
{
    for (const uint32_t *at = code - 1; at >= code - LOOK_BACK; at--)
        if ((*at & mask) == kind && result_of(*at) == number)
            return at;
    return NULL;
}

static int16_t *table_of(const uint32_t *code)
{
    const uint32_t *add = setter_of(code, left_of(*code), ADD_IMMEDIATE, 0xffc00000);
    const uint32_t *adrp = add ? setter_of(add, left_of(*add), ADRP, 0x9f000000) : NULL;
    if (!adrp)
        return NULL;
    return (int16_t *)((((uintptr_t)adrp >> 12) + distance_of(*adrp)) << 12 | (*add >> 10 & 0xfff));
}

static bool read_cases(const uint32_t *code, const int16_t *entries)
{
    const char *base = (const char *)&code[1] + distance_of(code[1]);
    unsigned end = table_last_opcode();
    if (!python_is_readable(entries, 0) || !python_is_readable(entries + end, 0))
        return false;
    for (first = 0; first < 2; first++) {
        for (unsigned number = first; number <= end; number++)
            cases[number] = base + entries[number - first] * (intptr_t)sizeof *code;
        if (table_has_shape(cases, first, end))
            return true;
    }
    return false;
}

/* Instructions are fetched through a cache that does not follow stores. The compiler's way to
 * refresh it is in libgcc, which may not be built for branch protection. */
static void write_instruction(uint32_t *at, uint32_t instruction)
{
    *at = instruction;
    __asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" : : "r"(at) : "memory");
}

/* No other thread can be among the four instructions, for lack of the GIL. */
static bool replace(uint32_t *code, int16_t *entries)
{
    unsigned table = left_of(*code), index = right_of(*code);
    unsigned scratch = result_of(code[result_of(*code) == index]);
    const uint32_t fresh[SEQUENCE] = {encode(LDR, scratch, table, 0),
                                      encode(LDR_INDEXED, scratch, scratch, index),
                                      encode(BR, 0, scratch, 0), NOP};
    const void **address = targets + first;
    if (!module_unprotect(&python.module, code, sizeof fresh))
        return false;
    bool is_writable = module_unprotect(&python.module, entries, sizeof address);
    if (is_writable) {
        memcpy(targets, cases, sizeof cases);
        memcpy(entries, &address, sizeof address);
        for (int i = 0; i < SEQUENCE; i++)
            write_instruction(&code[i], fresh[i]);
        module_protect(&python.module, entries, sizeof address);
    }
    module_protect(&python.module, code, sizeof fresh);
    return is_writable;
}

enum evalsnoop_verdict switch_find(void)
{
    const uint32_t *end = NULL;
    for (unsigned number = 0; number < EVALSNOOP_OPCODES; number++)
        end = (const uint32_t *)stub_handlers[number] > end ? stub_handlers[number] : end;
    for (uint32_t *code = (uint32_t *)python._PyEval_EvalFrameDefault; code < end; code++) {
        int16_t *entries = is_sequence(code) ? table_of(code) : NULL;
        if (!entries || !read_cases(code, entries))
            continue;
        if (!replace(code, entries))
            return EVALSNOOP_VERDICT_READ_ONLY;
        last = table_last_opcode();
        return EVALSNOOP_VERDICT_NONE;
    }
    return EVALSNOOP_VERDICT_NO_TABLE;
}

bool switch_divert(bool is_diverted)
{
    for (unsigned number = first; last && number <= last; number++)
        targets[number] = is_diverted && opcode_names[number].name
                              ? stub_calling[STUB_SWITCH][number]
                              : cases[number];
    return true;
}

const void *switch_case(unsigned opcode)
{
    return cases[opcode];
}
