/* A tiny stack VM with no probes. docs/dev/adapters.md adds them, and
 * tests/e2e/interpreters/vm.bats follows it.
 *
 *   tiny PROGRAM
 *
 * Each line of a program is "def NAME", an instruction with perhaps an operand, or a "#" comment.
 * A function can call itself and those above it. The last one is run. Programs are trusted. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPCODES(X)                                                                     \
    X(PUSH)      /* the operand */                                                     \
    X(POP)       /* drops the top */                                                   \
    X(ADD)       /* adds the operand to the top */                                     \
    X(AGAIN)     /* counts the top down, and goes back by the operand; at 0 pops it */ \
    X(CALL)      /* the function that the operand names */                             \
    X(RETURN)    /* to the caller */                                                   \
    X(RETURN_IF) /* the top equals the operand */                                      \
    X(NEW)       /* makes and drops an object of the type that the operand names */    \
    X(READ)      /* pushes the number on a line of input; at its end, exits */         \
    X(SAY)       /* prints the function's name and the top */

#define CONSTANT(name) name,
#define NAME(name) #name,
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

enum {
    OPCODES(CONSTANT)
};

struct instruction {
    uint8_t opcode;
    uint16_t line;
    int32_t operand;
};

struct function {
    char name[64];
    unsigned line, length;
    struct instruction code[256];
};

struct frame {
    const struct function *function;
    const struct instruction *at;
    struct frame *caller;
};

struct type {
    const char *name;
    size_t size;
};

static const struct type types[] = {{"pair", 16}, {"page", 4096}};
static struct function functions[64];
static const char *file;
static long stack[4096], *top = stack;
static struct frame *running;

static void make(const struct type *type)
{
    void *volatile object = malloc(type->size);
    free(object);
}

static long read_number(void)
{
    char line[64];
    char *got = fgets(line, sizeof line, stdin);
    if (!got)
        exit(0);
    return strtol(line, NULL, 10);
}

static void call(const struct function *function);

static void execute(struct frame *frame)
{
    for (;; frame->at++) {
        struct instruction instruction = *frame->at;
        switch (instruction.opcode) {
        case PUSH:
            *++top = instruction.operand;
            break;
        case POP:
            top--;
            break;
        case ADD:
            *top += instruction.operand;
            break;
        case AGAIN:
            if (--*top > 0)
                frame->at -= instruction.operand + 1;
            else
                top--;
            break;
        case CALL:
            call(&functions[instruction.operand]);
            break;
        case NEW:
            make(&types[instruction.operand]);
            break;
        case READ:
            *++top = read_number();
            break;
        case SAY:
            printf("%s %ld\n", frame->function->name, *top);
            fflush(stdout);
            break;
        default:
            if (instruction.opcode == RETURN || *top == instruction.operand)
                return;
        }
    }
}

static void call(const struct function *function)
{
    struct frame frame = {function, function->code, running};
    running = &frame;
    execute(&frame);
    running = frame.caller;
}

static _Noreturn void reject(unsigned line, const char *word)
{
    fprintf(stderr, "%s:%u: unexpected '%s'\n", file, line, word);
    exit(2);
}

static struct instruction assemble(const char *word, const char *operand, unsigned line)
{
    static const char *const names[] = {OPCODES(NAME)};
    int opcode = 0, number = 0;
    while (strcmp(word, names[opcode]) != 0)
        if (++opcode == COUNT(names))
            reject(line, word);
    if (opcode != CALL && opcode != NEW)
        return (struct instruction){opcode, line, (int32_t)strtol(operand, NULL, 10)};
    while (strcmp(operand, opcode == CALL ? functions[number].name : types[number].name) != 0)
        if (++number == (opcode == CALL ? COUNT(functions) : COUNT(types)))
            reject(line, operand);
    return (struct instruction){opcode, line, number};
}

/* Returns the last function. */
static const struct function *load(FILE *source)
{
    struct function *function = NULL;
    char text[256];
    for (unsigned line = 1; fgets(text, sizeof text, source); line++) {
        char word[64], operand[64] = "";
        if (sscanf(text, "%63s %63s", word, operand) < 1 || *word == '#')
            continue;
        if (strcmp(word, "def") == 0 && function != &functions[COUNT(functions) - 1]) {
            function = function ? function + 1 : functions;
            memcpy(function->name, operand, sizeof operand);
            function->line = line;
        } else if (function && function->length < COUNT(function->code)) {
            function->code[function->length++] = assemble(word, operand, line);
        } else {
            reject(line, word);
        }
    }
    return function;
}

int main(int count, char **arguments)
{
    FILE *source = count == 2 ? fopen(file = arguments[1], "r") : NULL;
    const struct function *last = source ? load(source) : NULL;
    if (!last) {
        fputs("usage: tiny PROGRAM, a readable file with at least one function\n", stderr);
        return 2;
    }
    fclose(source);
    call(last);
    return 0;
}
