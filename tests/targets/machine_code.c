/* Drives the agent's decoder and encoder of x86-64 instructions.
 *
 *     machine_code                 decodes each line of hexadecimal bytes
 *     machine_code encode FILE     writes instructions to FILE, and prints them as assembly */
#include <stdio.h>
#include <stdlib.h>

#include "agent/dispatch/copy_x86_64.h"

static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

static void decode(char *line)
{
    uint8_t bytes[64] = {0};
    for (size_t i = 0; i < 32; i++)
        bytes[i] = (uint8_t)strtoul(line, &line, 16);
    struct x86_instruction found = x86_decode(bytes);
    printf("%d %u %d %ld\n", found.flow, found.size, found.target != NULL,
           (long)((uintptr_t)found.target - (uintptr_t)bytes));
}

static void encode_operands(unsigned base, unsigned number)
{
    static const int offsets[] = {0, 127, 128, -128, -129};
    x86_put(WIDE | X86_STORE, number, in_register(base));
    printf("mov %%%s, %%%s\n", names[number], names[base]);
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++) {
        x86_put(WIDE | X86_LOAD, number, in_memory(base, (size_t)offsets[i]));
        printf("mov %d(%%%s), %%%s\n", offsets[i], names[base], names[number]);
        x86_put(X86_STORE_VECTOR, number, in_memory(base, (size_t)offsets[i]));
        printf("movaps %%xmm%u, %d(%%%s)\n", number, offsets[i], names[base]);
        if (number == RSP)
            continue;
        x86_put_unary(X86_COMPARE_CONSTANT, in_array(base, number, 1 << i % 4, (size_t)offsets[i]),
                      7);
        printf("cmpl $7, %d(%%%s, %%%s, %d)\n", offsets[i], names[base], names[number], 1 << i % 4);
    }
}

static void encode(void)
{
    for (unsigned number = 0; number < 16; number++) {
        const char *name = names[number];
        for (unsigned base = 0; base < 16; base++)
            encode_operands(base, number);
        x86_put_push(number);
        x86_put_pop(number);
        x86_put_address(number, (const void *)0x123456789a);
        x86_put(WIDE | X86_ADD, number, (struct operand){.kind = OPERAND_LOCAL, .offset = -8});
        printf("push %%%s; pop %%%s; movabs $0x123456789a, %%%s; add %%fs:-8, %%%s\n", name, name,
               name, name);
    }
    for (int distance = -140; distance < 140; distance++) {
        x86_put_jump(ALWAYS, x86_cursor + distance);
        x86_put_jump(IF_BELOW, x86_cursor + distance);
        printf("jmp . + %d; jb . + %d\n", distance, distance);
    }
}

int main(int count, char **arguments)
{
    static uint8_t code[1 << 16];
    char line[256];
    if (count < 3) {
        while (fgets(line, sizeof line, stdin))
            decode(line);
        return 0;
    }
    x86_cursor = code;
    encode();
    FILE *file = fopen(arguments[2], "w");
    return !file || !fwrite(code, (size_t)(x86_cursor - code), 1, file) || fclose(file);
}
