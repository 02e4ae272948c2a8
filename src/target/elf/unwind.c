/* For each instruction, a binary has rules that give the canonical frame address (CFA), which is
 * the caller's stack pointer, and say where the caller's registers are saved. Applying them to the
 * copy of the stack steps out by one frame. libdw decodes each rule into a short DWARF expression,
 * which is evaluated here: libdw's own unwinder wants a copy of every library for each process. */
#include "target/elf/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "target/arch.h"

enum {
    MAX_NATIVE_DEPTH = 2048,
    MAX_OPERANDS = 8,
    JIT_FRAME_BYTES = 1024,
    SMALL_FUNCTION_BYTES = 256,
};

#define BIT(number) ((guint64)1 << (number))
#define ALL_REGISTERS (BIT(ES_REGISTERS) - 1)

typedef struct {
    guint64 values[ES_REGISTERS];
    guint64 known; /* a bit for each */
} Registers;

typedef struct {
    const struct es_machine_record *machine;
    Registers now;
    guint64 cfa;
    gboolean interrupted; /* the instruction pointer is not a return address */
    gboolean is_sp_vague; /* the stack pointer may be higher than it says */
    gboolean outermost;
} Unwinder;

static gboolean read_stack(const Unwinder *unwinder, guint64 address, guint64 *word)
{
    const struct es_machine_record *machine = unwinder->machine;
    guint64 within = address - machine->stack_address;
    if (within >= machine->stack_size || machine->stack_size - within < sizeof *word)
        return FALSE;
    memcpy(word, machine->stack + within, sizeof *word);
    return TRUE;
}

static gboolean read_register(const Unwinder *unwinder, guint64 number, guint64 plus, guint64 *word)
{
    if (number >= ES_REGISTERS || !(unwinder->now.known >> number & 1))
        return FALSE;
    *word = unwinder->now.values[number] + plus;
    return TRUE;
}

/* Evaluates an operation that pushes a value and pops none. */
static gboolean produce(const Unwinder *unwinder, const Dwarf_Op *op, guint64 *word)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return read_register(unwinder, op->atom - DW_OP_breg0, op->number, word);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return read_register(unwinder, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, word);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *word = op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *word = op->number;
    else if (op->atom == DW_OP_call_frame_cfa)
        *word = unwinder->cfa;
    else
        return FALSE;
    return TRUE;
}

static gboolean combine(guint atom, guint64 *left, guint64 right)
{
    if (atom == DW_OP_plus)
        *left += right;
    else if (atom == DW_OP_minus)
        *left -= right;
    else if (atom == DW_OP_mul)
        *left *= right;
    else if (atom == DW_OP_and)
        *left &= right;
    else if (atom == DW_OP_shl)
        *left <<= right & 63;
    else if (atom == DW_OP_ge)
        *left = (gint64)*left >= (gint64)right;
    else
        return FALSE;
    return TRUE;
}

/* Only the operations that compilers, linkers and signal trampolines use are supported. */
static gboolean evaluate(const Unwinder *unwinder, const Dwarf_Op *ops, gsize count,
                         guint64 *result)
{
    guint64 stack[MAX_OPERANDS];
    guint depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < MAX_OPERANDS && produce(unwinder, op, &stack[depth]))
            depth++;
        else if (depth > 1 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else if (depth && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (!depth || op->atom != DW_OP_deref ||
                 !read_stack(unwinder, stack[depth - 1], &stack[depth - 1]))
            return FALSE;
    }
    if (depth)
        *result = stack[depth - 1];
    return depth > 0;
}

/* The value that a register has in the caller. */
static gboolean restore(Unwinder *unwinder, Dwarf_Frame *rules, guint number, guint64 *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
        return FALSE;
    if (!count && number == ES_ARCH_RETURN_REGISTER) {
        /* libdw gives NULL for "unchanged", as a link register is until a function saves it. */
        gboolean is_unchanged = !ES_ARCH_CALL_PUSHES && !ops;
        unwinder->outermost |= !is_unchanged;
        return is_unchanged && unwinder->interrupted && read_register(unwinder, number, 0, value);
    }
    if (!count)
        return ES_ARCH_CALLEE_SAVED & BIT(number) && read_register(unwinder, number, 0, value);
    guint last = ops[count - 1].atom;
    return evaluate(unwinder, ops, count - (last == DW_OP_stack_value), value) &&
           (last == DW_OP_stack_value || last == DW_OP_regx || read_stack(unwinder, *value, value));
}

/* A frame without rules does not show how large it is, unless the call pushed the return address.
 * But its caller's frame pointer points to where that saved the previous one, and the caller's
 * rules say how far that place is from the CFA. */
static void find_cfa_by_frame_pointer(Unwinder *unwinder, Dwarf_Frame *rules)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    guint64 place, fp = unwinder->now.values[ES_REGISTER_FP];
    if (dwarf_frame_register(rules, ES_REGISTER_FP, room, &ops, &count) == 0 &&
        evaluate(unwinder, ops, count, &place) && fp > place)
        unwinder->cfa += fp - place;
}

static gboolean step_by_rules(Unwinder *unwinder, Dwarf_Frame *rules)
{
    Dwarf_Op *ops;
    size_t count;
    bool is_signal;
    if (dwarf_frame_info(rules, NULL, NULL, &is_signal) != ES_ARCH_RETURN_REGISTER ||
        dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(unwinder, ops, count, &unwinder->cfa))
        return FALSE;
    if (unwinder->is_sp_vague)
        find_cfa_by_frame_pointer(unwinder, rules);
    Registers caller = {.values[ES_REGISTER_SP] = unwinder->cfa, .known = BIT(ES_REGISTER_SP)};
    guint64 wanted =
        is_signal ? ~caller.known : ES_ARCH_CALLEE_SAVED | BIT(ES_ARCH_RETURN_REGISTER);
    for (guint number = 0; number < ES_REGISTERS; number++)
        if (wanted >> number & 1 && restore(unwinder, rules, number, &caller.values[number]))
            caller.known |= BIT(number);
    caller.values[ES_REGISTER_IP] =
        es_arch_unsigned_address(caller.values[ES_ARCH_RETURN_REGISTER]);
    unwinder->now = caller;
    unwinder->interrupted = is_signal;
    unwinder->is_sp_vague = FALSE;
    return caller.known >> ES_ARCH_RETURN_REGISTER & 1;
}

static gboolean return_to(Unwinder *unwinder, const EsCodeRegions *code, guint64 address,
                          guint64 sp)
{
    address = es_arch_unsigned_address(address);
    if (!es_code_regions_contain(code, address))
        return FALSE;
    unwinder->now.values[ES_REGISTER_IP] = address;
    unwinder->now.values[ES_REGISTER_SP] = unwinder->cfa = sp;
    unwinder->interrupted = FALSE;
    unwinder->is_sp_vague = !ES_ARCH_CALL_PUSHES;
    return TRUE;
}

static gboolean return_through(Unwinder *unwinder, const EsCodeRegions *code, guint64 slot)
{
    guint64 address, *values = unwinder->now.values;
    if (!read_stack(unwinder, slot, &address) || !return_to(unwinder, code, address, slot + 8))
        return FALSE;
    if (values[ES_REGISTER_FP] == slot - 8)
        read_stack(unwinder, slot - 8, &values[ES_REGISTER_FP]);
    return TRUE;
}

/* A leaf, such as a stub of the PLT, has its return address in the link register alone. A function
 * is no leaf if it has saved that address, or if the register is left from a call that it made. */
static gboolean return_by_link_register(Unwinder *unwinder, const EsCodeRegions *code)
{
    const guint64 *values = unwinder->now.values;
    guint64 link = es_arch_unsigned_address(values[ES_ARCH_RETURN_REGISTER]), saved = 0;
    read_stack(unwinder, values[ES_REGISTER_FP] + 8, &saved);
    return !ES_ARCH_CALL_PUSHES && unwinder->interrupted &&
           link != es_arch_unsigned_address(saved) &&
           values[ES_REGISTER_IP] - link > SMALL_FUNCTION_BYTES &&
           return_to(unwinder, code, link, values[ES_REGISTER_SP]);
}

static gboolean return_from_signal(Unwinder *unwinder)
{
    const struct es_machine_record *machine = unwinder->machine;
    guint64 *values = unwinder->now.values;
    guint64 within = values[ES_REGISTER_SP] - machine->stack_address;
    if (within >= machine->stack_size ||
        !es_arch_read_signal_frame(machine->stack + within, machine->stack_size - within, values))
        return FALSE;
    unwinder->now.known = ALL_REGISTERS;
    unwinder->cfa = values[ES_REGISTER_SP];
    unwinder->interrupted = TRUE;
    unwinder->is_sp_vague = FALSE;
    return TRUE;
}

/* Generated code has no rules, so the first likely slot that points into code is believed. */
static gboolean step_by_convention(Unwinder *unwinder, const EsCodeRegions *code)
{
    if (return_from_signal(unwinder) || return_by_link_register(unwinder, code))
        return TRUE;
    guint64 slots[ES_ARCH_MAX_RETURN_SLOTS], *values = unwinder->now.values;
    guint count = es_arch_return_slots(values[ES_REGISTER_SP], values[ES_REGISTER_FP],
                                       unwinder->interrupted, slots);
    for (guint i = 0; i < count; i++)
        if (return_through(unwinder, code, slots[i]))
            return TRUE;
    return FALSE;
}

/* Returns to the address in `slot`, if its rules then lead on to more code. */
static gboolean try_return(Unwinder *unwinder, const EsCodeRegions *code, guint64 slot,
                           Dwarf_Frame *rules, guint64 frame_pointer)
{
    Unwinder trial = *unwinder;
    trial.now.values[ES_REGISTER_FP] = frame_pointer;
    return_through(&trial, code, slot);
    Unwinder further = trial;
    if (!step_by_rules(&further, rules) || further.cfa <= trial.cfa ||
        !es_code_regions_contain(code, further.now.values[ES_REGISTER_IP]))
        return FALSE;
    *unwinder = trial;
    return TRUE;
}

/* The code of CPython's JIT follows no convention, but the interpreter's loop is what calls it. So
 * this looks for a return address in that loop. The loop's frame pointer is either still in its
 * register, or saved somewhere in between. */
static gboolean step_out_of_jit(Unwinder *unwinder, const EsCodeRegions *code)
{
    guint64 sp = unwinder->now.values[ES_REGISTER_SP], word;
    for (guint64 slot = sp | (ES_ARCH_RETURN_SPACING - 8);
         slot - sp < JIT_FRAME_BYTES && read_stack(unwinder, slot, &word);
         slot += ES_ARCH_RETURN_SPACING) {
        EsCodeAt caller;
        if (!es_code_regions_find(code, es_arch_unsigned_address(word) - 1, &caller) ||
            !caller.location.rules || !caller.location.symbol ||
            !g_str_has_prefix(caller.location.symbol, ES_EVALUATION_FUNCTION))
            continue;
        if (try_return(unwinder, code, slot, caller.location.rules,
                       unwinder->now.values[ES_REGISTER_FP]))
            return TRUE;
        for (guint64 saved = slot - 8; saved >= sp && read_stack(unwinder, saved, &word);
             saved -= 8)
            if (try_return(unwinder, code, slot, caller.location.rules, word))
                return TRUE;
    }
    return FALSE;
}

/* A dump knows no link register. If a leaf has its return address only there, the frame pointer
 * still leads on, though past the leaf's caller. */
static gboolean step(Unwinder *unwinder, const EsCodeRegions *code, const EsCodeAt *at,
                     gboolean has_jit)
{
    if (!at->location.rules)
        return (has_jit && !at->image && step_out_of_jit(unwinder, code)) ||
               step_by_convention(unwinder, code);
    gboolean lacks_link = !ES_ARCH_CALL_PUSHES && unwinder->interrupted &&
                          !unwinder->now.values[ES_ARCH_RETURN_REGISTER];
    gboolean stepped = step_by_rules(unwinder, at->location.rules);
    return stepped && lacks_link && !unwinder->now.values[ES_REGISTER_IP]
               ? step_by_convention(unwinder, code)
               : stepped;
}

gboolean es_unwind(const EsCodeRegions *code, const struct es_machine_record *machine,
                   gboolean has_jit, GArray *frames, guint64 *unmapped)
{
    Unwinder unwinder = {machine, .now.known = ALL_REGISTERS, .interrupted = TRUE};
    memcpy(unwinder.now.values, machine->registers, sizeof unwinder.now.values);
    for (guint depth = 0; depth < MAX_NATIVE_DEPTH; depth++) {
        guint64 sp = unwinder.now.values[ES_REGISTER_SP];
        /* A return address belongs to the instruction after the call, perhaps on another line. */
        guint64 address = unwinder.now.values[ES_REGISTER_IP] - !unwinder.interrupted;
        EsNativeFrame frame;
        if (!es_code_regions_find(code, address, &frame.code)) {
            *unmapped = address;
            return FALSE;
        }
        gboolean stepped = step(&unwinder, code, &frame.code, has_jit);
        /* The dynamic linker's entry point has no rules, so it is known by its stack pointer. */
        unwinder.outermost |= !frame.code.location.rules && sp == machine->first_stack_pointer;
        frame.end = unwinder.cfa > sp ? unwinder.cfa : 0;
        g_array_append_val(frames, frame);
        if (!stepped || unwinder.outermost || unwinder.cfa < sp)
            return unwinder.outermost;
    }
    return FALSE;
}
