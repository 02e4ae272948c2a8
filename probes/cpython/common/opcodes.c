#include "opcodes.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct evalsnoop_opcode opcode_names[EVALSNOOP_OPCODES];
uint8_t opcode_families[EVALSNOOP_OPCODES];
uint8_t opcode_caches[EVALSNOOP_OPCODES];
uint32_t opcode_roles[EVALSNOOP_OPCODES];

/* An opcode has the roles of each rule that matches it. */
static const struct rule {
    const char *glob;
    bool is_of_family; /* the glob is for the name of its family */
    uint8_t first_minor, last_minor;
    uint32_t roles;
} rules[] = {
    {"RESUME", true, 11, 99, ROLE_ENTERS | ROLE_GATED},
    {"RESUME", true, 12, 99, ROLE_REPEATS}, /* once more after its code has been instrumented */
    {"RETURN_VALUE", true, 11, 99, ROLE_RETURNS},
    {"RETURN_CONST", true, 12, 13, ROLE_RETURNS},
    {"YIELD_VALUE", true, 11, 99, ROLE_YIELDS},
    {"PUSH_EXC_INFO", true, 11, 99, ROLE_HANDLES},
    {"CLEANUP_THROW", true, 12, 99, ROLE_HANDLES},
    {"END_ASYNC_FOR", true, 11, 99, ROLE_HANDLES},
    {"RERAISE", true, 11, 99, ROLE_HANDLES},
    {"INSTRUMENTED_*", false, 12, 99, ROLE_INSTRUMENTED},
    {"INSTRUMENTED_LINE", false, 12, 99, ROLE_WRAPS},
    {"INSTRUMENTED_INSTRUCTION", false, 12, 99, ROLE_WRAPS},
    {"DO_TRACING", false, 11, 11, ROLE_WRAPS | ROLE_TRACES},
    {"JUMP_BACKWARD", false, 14, 99, ROLE_CHOOSES},
    {"JUMP_BACKWARD", true, 11, 99, ROLE_GATED},
    {"POP_JUMP_BACKWARD_*", false, 11, 11, ROLE_GATED},
    {"COMPARE_OP_*_JUMP", false, 11, 11, ROLE_GATED},
    {"JUMP_ABSOLUTE", false, 9, 10, ROLE_GATED},
    {"POP_JUMP_IF_*", false, 9, 10, ROLE_GATED},
    {"RETURN_VALUE", false, 9, 10, ROLE_GATED},
    {"ENTER_EXECUTOR", false, 13, 99, ROLE_JIT},
    {"JUMP_BACKWARD_JIT", false, 14, 99, ROLE_JIT},
    {"RESUME_CHECK_JIT", false, 15, 99, ROLE_JIT},

    {"RESUME", true, 11, 99, ROLE_STARTS_NO_LINE},
    {"END_*", true, 12, 99, ROLE_STARTS_NO_LINE},
    {"POP_ITER", true, 14, 99, ROLE_STARTS_NO_LINE | ROLE_ENDS_LOOP},
    {"RESUME", true, 12, 99, ROLE_ENDS_LINE},
    {"JUMP_BACKWARD", true, 12, 99, ROLE_ENDS_LINE},
    {"JUMP_BACKWARD", true, 11, 99, ROLE_JUMPS_BACK},
    {"JUMP_BACKWARD_NO_INTERRUPT", true, 12, 99, ROLE_JUMPS_BACK},
    {"POP_JUMP_BACKWARD_*", true, 11, 11, ROLE_JUMPS_BACK},
    {"POP_JUMP_[FI]*", true, 11, 99, ROLE_JUMPS_AHEAD},
    {"JUMP_[FI]*", true, 11, 99, ROLE_JUMPS_AHEAD},
    {"FOR_ITER", true, 9, 99, ROLE_JUMPS_AHEAD | ROLE_ITERATES},
    {"SEND", true, 11, 99, ROLE_JUMPS_AHEAD | ROLE_ITERATES},
    {"FOR_ITER", true, 12, 99, ROLE_SKIPS_TARGET},
    {"SEND", true, 12, 99, ROLE_SKIPS_TARGET},
    {"YIELD_FROM", true, 9, 10, ROLE_ITERATES},
    {"SETUP_FINALLY", false, 9, 9, ROLE_NAMES_HANDLER},
    {"SETUP_*WITH", false, 9, 9, ROLE_NAMES_HANDLER},
    {"EXTENDED_ARG", true, 9, 99, ROLE_EXTENDS},
    {"LOAD_*__*", false, 11, 12, ROLE_FUSES},
    {"STORE_FAST__*", false, 11, 12, ROLE_FUSES},
    {"COMPARE_OP_*_JUMP", false, 11, 11, ROLE_FUSES},
    {"BINARY_OP_INPLACE_ADD_UNICODE", false, 11, 99, ROLE_MAY_STORE},
    {"RERAISE", false, 10, 10, ROLE_RESTORES_POSITION},
    {"INTERPRETER_EXIT", false, 12, 99, ROLE_KEEPS_BOOKS},
    {"EXIT_INIT_CHECK", false, 13, 99, ROLE_KEEPS_BOOKS},

    {"CALL_FUNCTION*", true, 9, 99, ROLE_CALLS},
    {"CALL_METHOD", true, 9, 10, ROLE_CALLS | ROLE_CALLS_METHOD},
    {"CALL", true, 11, 99, ROLE_CALLS | ROLE_CALLS_METHOD},
    {"CALL_*KW", true, 9, 99, ROLE_CALLS | ROLE_PASSES_NAMES},
    {"CALL_FUNCTION_EX", true, 9, 99, ROLE_UNPACKS},
    {"PRECALL_[!A]*", false, 11, 11, ROLE_FUSES_CALL},
};

static void parse_names(void)
{
    static char words[8192];
    strncpy(words, layout.opcodes, sizeof words - 1);
    for (char *at = words; *at;) {
        uint8_t number = (uint8_t)strtoull(at, &at, 10);
        opcode_names[number].name = ++at;
        char *end = at += strcspn(at, ":+ ");
        opcode_families[number] = *at == ':' ? (uint8_t)strtoull(at + 1, &at, 10) : number;
        opcode_caches[number] = *at == '+' ? (uint8_t)strtoull(at + 1, &at, 10) : 0;
        *end = '\0';
        at++;
    }
}

static uint32_t roles_by_rule(const struct evalsnoop_opcode *opcode)
{
    uint32_t roles = 0;
    for (const struct rule *rule = rules; rule < rules + sizeof rules / sizeof *rules; rule++) {
        const char *name = rule->is_of_family ? opcode->family : opcode->name;
        if (layout.minor >= rule->first_minor && layout.minor <= rule->last_minor &&
            *name == *rule->glob && fnmatch(rule->glob, name, 0) == 0)
            roles |= rule->roles;
    }
    return roles;
}

/* RESUME and JUMP_BACKWARD have variants too, but those do not depend on the program's values. */
static uint32_t role_in_specialising(int number)
{
    const struct evalsnoop_opcode *opcode = &opcode_names[number];
    if (!opcode_caches[opcode_families[number]] ||
        opcode_roles[number] & (ROLE_ENTERS | ROLE_INSTRUMENTED))
        return 0;
    return number == opcode_families[number] || strstr(opcode->name, "_ADAPTIVE") ? ROLE_GENERAL
                                                                                  : ROLE_CAN_MISS;
}

void opcodes_learn(void)
{
    bool is_specialised[EVALSNOOP_OPCODES] = {false};
    parse_names();
    for (int number = 0; number < EVALSNOOP_OPCODES; number++) {
        if (!opcode_names[number].name)
            continue;
        uint8_t family = opcode_families[number];
        opcode_names[number].family = opcode_names[family].name;
        opcode_roles[number] = roles_by_rule(&opcode_names[number]);
        if (layout.is_free_threaded) /* it has no JIT, and so no variants of a jump */
            opcode_roles[number] &= ~(uint32_t)ROLE_CHOOSES;
        /* A jump may lead to itself, so a second dispatch of it can be a second execution. */
        is_specialised[family] |= family != number && !(opcode_roles[number] & ROLE_INSTRUMENTED) &&
                                  strcmp(opcode_names[family].name, "JUMP_BACKWARD") != 0;
    }
    for (int number = 0; number < EVALSNOOP_OPCODES; number++)
        if (opcode_names[number].name && is_specialised[opcode_families[number]])
            opcode_roles[number] |= ROLE_REPEATS | role_in_specialising(number);
}
