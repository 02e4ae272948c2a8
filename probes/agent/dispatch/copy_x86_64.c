#include "agent/dispatch/copy_x86_64.h"

#include <string.h>

enum {
    MAX_INSTRUCTION_BYTES = 15,
    MAX_COPIED_INSTRUCTIONS = 128,
};

/* What follows each opcode, sixteen to a row:
 *
 *     -  nothing            m  an operand                    g  it depends on the operand's digit
 *     b  a byte             B  an operand and a byte         j  the byte of a jump
 *     w  a word             W  an operand and a word         J  the word of a jump
 *     q  a word, or eight bytes if the instruction is wide
 *
 * A dot stands for all that compilers hardly use in a handler, and for what must stay where it is:
 * calls, breakpoints, and the no-ops on which a tracer may put a breakpoint later. */
static const char plain_forms[] = "mmmmbw..mmmmbw.."
                                  "mmmmbw..mmmmbw.."
                                  "mmmmbw..mmmmbw.."
                                  "mmmmbw..mmmmbw.."
                                  "................"
                                  "................"
                                  "...m.....W.B...."
                                  "jjjjjjjjjjjjjjjj"
                                  "BW.Bmmmmmmmm.m.."
                                  "........--......"
                                  "........bw......"
                                  "bbbbbbbbqqqqqqqq"
                                  "BB....gg........"
                                  "mmmm............"
                                  ".........J.j...."
                                  "......gg......gg";

/* The same for those that begin with 0x0f. */
static const char escaped_forms[] = "................"
                                    "mmmmmmmm........"
                                    "........mmm.mmmm"
                                    "................"
                                    "mmmmmmmmmmmmmmmm"
                                    "....mmmmmmmmmmmm"
                                    "............mmmm"
                                    "..............mm"
                                    "JJJJJJJJJJJJJJJJ"
                                    "mmmmmmmmmmmmmmmm"
                                    "...m...........m"
                                    "......mm......mm"
                                    "................"
                                    "....m.m........."
                                    "...............m"
                                    "................";

static char form_in_group(uint8_t opcode, unsigned digit)
{
    const char *forms = opcode == 0xc6   ? "B......."
                        : opcode == 0xc7 ? "W......."
                        : opcode == 0xf6 ? "B.mmmmmm"
                        : opcode == 0xf7 ? "W.mmmmmm"
                        : opcode == 0xfe ? "mm......"
                                         : "mm..i..."; /* i: an indirect jump */
    return forms[digit];
}

static bool is_prefix(uint8_t byte)
{
    return byte == 0x66 || byte == 0x3e || byte == 0x64 || byte == 0xf2 || byte == 0xf3;
}

static bool is_relative(uint8_t modrm)
{
    return (modrm & 0xc7) == 5;
}

/* From the ModRM byte to the end of the offset. */
static unsigned operand_size(const uint8_t *modrm)
{
    unsigned mode = *modrm >> 6, has_sib = mode != 3 && (*modrm & 7) == RSP;
    bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;
    return 1 + has_sib + (mode == 2 || has_no_base ? 4 : mode == 1);
}

static unsigned constant_size(char form, bool is_wide, bool is_narrow)
{
    if (form == 'b' || form == 'B' || form == 'j')
        return 1;
    if (form == 'q' && is_wide)
        return 8;
    if (form == 'w' || form == 'W' || form == 'q' || form == 'J')
        return is_narrow && !is_wide ? 2 : 4;
    return 0;
}

static int32_t word_at(const uint8_t *at)
{
    int32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

struct x86_instruction x86_decode(const uint8_t *start)
{
    struct x86_instruction found = {FLOW_ONWARD, 0, ALWAYS, NULL, 0};
    const uint8_t *at = start;
    bool is_narrow = false, is_wide = false;
    for (; is_prefix(*at) && at < start + 3; at++)
        is_narrow |= *at == 0x66;
    if (*at >> 4 == 4)
        is_wide = *at++ & 8;
    const char *forms = *at == 0x0f ? (at++, escaped_forms) : plain_forms;
    uint8_t opcode = *at++;
    char form = forms[opcode];
    if (form == 'g')
        form = form_in_group(opcode, *at >> 3 & 7);
    bool is_direct = form == 'j' || form == 'J';
    if (form == '.' || (is_direct && is_narrow))
        return (struct x86_instruction){.flow = FLOW_UNKNOWN};
    if (form == 'm' || form == 'B' || form == 'W' || form == 'i') {
        found.relative_at = is_relative(*at) ? (unsigned)(at + 1 - start) : 0;
        at += operand_size(at);
    }
    found.size = (unsigned)(at - start) + constant_size(form, is_wide, is_narrow);
    found.flow = is_direct ? FLOW_DIRECT : form == 'i' ? FLOW_INDIRECT : FLOW_ONWARD;
    if (is_direct && opcode >> 4 != 0xe)
        found.condition = opcode & 15;
    if (is_direct)
        found.target = start + found.size + (form == 'j' ? (int8_t)*at : word_at(at));
    if (found.relative_at)
        found.target = start + found.size + word_at(start + found.relative_at);
    return found;
}

static void put_moved(const uint8_t *original, struct x86_instruction instruction)
{
    uint8_t *copy = x86_cursor;
    x86_put_bytes(original, instruction.size);
    uint32_t offset = (uint32_t)((uintptr_t)instruction.target - (uintptr_t)x86_cursor);
    if (instruction.relative_at)
        memcpy(copy + instruction.relative_at, &offset, sizeof offset);
}

bool x86_put_copy(const void *handler)
{
    uint8_t *start = x86_cursor;
    const uint8_t *at = handler;
    for (int count = 0; count < MAX_COPIED_INSTRUCTIONS &&
                        x86_cursor - start <= MAX_COPY_BYTES - MAX_INSTRUCTION_BYTES;
         count++) {
        struct x86_instruction next = x86_decode(at);
        if (next.flow == FLOW_UNKNOWN || next.size > MAX_INSTRUCTION_BYTES ||
            (next.target && !x86_can_reach(next.target)))
            break;
        if (next.flow != FLOW_DIRECT)
            put_moved(at, next);
        else if (next.condition != ALWAYS)
            x86_put_jump(next.condition, next.target);
        if (next.flow == FLOW_INDIRECT)
            return true;
        at = next.flow == FLOW_DIRECT && next.condition == ALWAYS ? next.target : at + next.size;
    }
    x86_cursor = start;
    return false;
}
