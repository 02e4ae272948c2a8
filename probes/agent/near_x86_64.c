#include "near.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "opcodes.h"
#include "stubs.h"

enum {
    REACH_BYTES = 1 << 30, /* well within what a 32-bit offset spans */
    PLACEMENT_STEP_BYTES = 1 << 20,
    STUB_ALIGNMENT = 32,
    SCRATCH_REGISTERS = 0xcf, /* those that need no prefix, except %rsp and %rbp */
    BLOCK_BYTES = 256,        /* of a gate, which begins a block; any stub is smaller */
    ALL_BYTES = EVALSNOOP_OPCODES * BLOCK_BYTES,
};

static const char *stubs[EVALSNOOP_OPCODES], *gates[EVALSNOOP_OPCODES];
static unsigned site_place;
/* The register that stubs work in: a free one if there is one, and otherwise %rax. */
static unsigned scratch;
static bool saves_scratch;

void *near_pages(const void *place, size_t size)
{
    uintptr_t page = (uintptr_t)place & -(uintptr_t)EVALSNOOP_PAGE_BYTES;
    for (uintptr_t distance = 0; distance < REACH_BYTES && distance < page;
         distance += PLACEMENT_STEP_BYTES) {
        void *found = mmap((void *)(page - distance), size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (found == MAP_FAILED)
            return NULL;
        if ((uintptr_t)found - page + REACH_BYTES < 2ULL * REACH_BYTES)
            return found;
        munmap(found, size);
    }
    return NULL;
}

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
    return (uint8_t *)memcpy(at, bytes, size) + size;
}

/* The bytes of an instruction, as a string, and then perhaps a 32-bit operand. */
#define PUT(bytes) (at = put(at, bytes, sizeof(bytes) - 1))
#define PUT_WITH(bytes, operand) (PUT(bytes), at = put(at, &(uint32_t){(uint32_t)(operand)}, 4))

static uintptr_t thread_offset(void)
{
    return (uintptr_t)&evalsnoop_thread - evalsnoop_thread_pointer();
}

static uint8_t *put_jump(uint8_t *at, const void *target)
{
    uintptr_t distance = (uintptr_t)target - (uintptr_t)at - 5;
    return PUT_WITH("\xe9", distance); /* jmp */
}

static uint8_t *put_far_jump(uint8_t *at, const void *target)
{
    PUT_WITH("\xff\x25", 0); /* jmp *0(%rip) */
    return put(at, &target, sizeof target);
}

/* An instruction with the scratch register and a member of evalsnoop_thread as its operands. */
static uint8_t *put_on_thread(uint8_t *at, const char *opcode, unsigned member)
{
    PUT("\x64"); /* %fs: */
    at = put(at, opcode, strlen(opcode));
    *at++ = (uint8_t)(0x04 | scratch << 3);
    return PUT_WITH("\x25", thread_offset() + member);
}

static uint8_t *put_site_load(uint8_t *at)
{
    if (site_place >= FIRST_STACK_PLACE) { /* mov N(%rsp), SCRATCH */
        at = put(at, (uint8_t[]){0x8b, (uint8_t)(0x84 | scratch << 3)}, 2);
        return PUT_WITH("\x24", stub_stack_offset + (saves_scratch ? sizeof(void *) : 0));
    }
    if (site_place >= 8) /* mov SITE, SCRATCH */
        *at++ = 0x44;
    return put(at, (uint8_t[]){0x89, (uint8_t)(0xc0 | (site_place & 7) << 3 | scratch)}, 2);
}

/* As the `counting` and `checking` stubs of stubs_x86_64.S. */
static uint8_t *put_counting(uint8_t *at, unsigned opcode)
{
    uint8_t *skipped = NULL;
    if (saves_scratch)
        PUT("\x50"); /* push %rax */
    if (opcode_roles[opcode] & ROLE_REPEATS) {
        at = put_on_thread(put_site_load(at), "\x39", THREAD_PREVIOUS_SITE); /* cmp */
        skipped = PUT("\x74\x00");                            /* je, past the count */
        at = put_on_thread(at, "\x89", THREAD_PREVIOUS_SITE); /* store */
    }
    at = put_on_thread(at, "\x8b", THREAD_PREVIOUS_OPCODE); /* load */
    if (skipped)
        PUT_WITH("\x64\xc7\x04\x25", thread_offset() + THREAD_PREVIOUS_OPCODE); /* movl $opcode */
    else
        PUT_WITH("\x64\x48\xc7\x04\x25", thread_offset() + THREAD_PREVIOUS_OPCODE); /* movq */
    PUT_WITH("", opcode);
    at = put(at, (uint8_t[]){0xc1, (uint8_t)(0xe0 | scratch), 2}, 3); /* shl $2 */
    at = put_on_thread(at, "\x48\x03", THREAD_COUNTERS);              /* add */
    at = put(at, (uint8_t[]){0xff, (uint8_t)(0x80 | scratch)}, 2);    /* incl N(SCRATCH) */
    PUT_WITH("", opcode * PAIRS_ROW_BYTES);
    if (skipped)
        skipped[-1] = (uint8_t)(at - skipped);
    if (saves_scratch)
        PUT("\x58"); /* pop %rax */
    return put_jump(at, stub_handlers[opcode]);
}

static uint8_t *put_pacing(uint8_t *at, const uint8_t *gate)
{
    PUT_WITH("\x64\xff\x0c\x25", thread_offset() + THREAD_GATES_TO_GO);         /* decl %fs:N */
    return put(at, (uint8_t[]){0x78, (uint8_t)(gate + GATE_BELL - at - 2)}, 2); /* js */
}

static uint8_t *put_gate(uint8_t *gate, unsigned opcode)
{
    put_jump(gate + GATE_IDLE, stub_handlers[opcode]);
    put_far_jump(gate + GATE_ARMED, stub_gates[opcode] + GATE_ARMED);
    put_far_jump(gate + GATE_BELL, stub_gates[opcode] + GATE_BELL);
    put_jump(put_pacing(gate + GATE_PACING, gate), stub_handlers[opcode]);
    uint8_t *counting = put_pacing(gate + GATE_COUNTING, gate);
    stubs[opcode] = (const char *)counting;
    gates[opcode] = (const char *)gate;
    return put_counting(counting, opcode);
}

/* These stubs need the thread's data to lie at one offset in every thread. */
#ifdef EVALSNOOP_DYNAMIC_TLS
#define HAS_FIXED_OFFSET false
#else
#define HAS_FIXED_OFFSET true
#endif

void near_write_stubs(struct dispatch_habits habits)
{
    int saved = errno;
    uint8_t *pages =
        HAS_FIXED_OFFSET ? near_pages(python._PyEval_EvalFrameDefault, ALL_BYTES) : NULL;
    uint8_t *at = pages;
    site_place = habits.site_place;
    saves_scratch = !(habits.free_registers & SCRATCH_REGISTERS);
    scratch =
        saves_scratch ? 0 : (unsigned)__builtin_ctz(habits.free_registers & SCRATCH_REGISTERS);
    for (unsigned opcode = 0; pages && opcode < EVALSNOOP_OPCODES; opcode++) {
        if (opcode_roles[opcode] & ROLE_GATED) {
            at = put_gate(at + -(uintptr_t)at % BLOCK_BYTES, opcode);
        } else if (opcode_names[opcode].name) {
            at += -(uintptr_t)at % STUB_ALIGNMENT;
            stubs[opcode] = (const char *)at;
            at = put_counting(at, opcode);
        }
    }
    if (pages && mprotect(pages, ALL_BYTES, PROT_READ | PROT_EXEC) != 0) {
        memset(stubs, 0, sizeof stubs);
        memset(gates, 0, sizeof gates);
        munmap(pages, ALL_BYTES);
    }
    errno = saved;
}

const char *near_stub(unsigned opcode)
{
    return stubs[opcode];
}

const char *near_gate(unsigned opcode)
{
    return gates[opcode];
}
