/* Where a USDT probe's first argument is. The loader reads that from the probe's ELF note, and puts
 * it in the attachment's cookie.
 *
 * libbpf can do the same, but through a struct that is private to it and changes between releases,
 * so a program that was compiled with one release reads nothing when it runs with another. */
#pragma once

#include <linux/types.h>

enum es_argument_kind {
    ES_ARGUMENT_CONSTANT, /* it is `number` */
    ES_ARGUMENT_REGISTER,
    ES_ARGUMENT_MEMORY, /* it is in memory, `number` bytes from the address in the register */
};

union es_probe_argument {
    __u64 cookie;
    struct {
        __s32 number;
        __u8 kind;
        __u8 register_offset; /* in struct pt_regs */
        __u8 size;
        __u8 is_signed;
    };
};

#ifdef __bpf__
#include "bpf/kernel.h"

static __always_inline long first_argument(struct pt_regs *context)
{
    union es_probe_argument where = {bpf_get_attach_cookie(context)};
    __u64 value = where.number;
    if (where.kind != ES_ARGUMENT_CONSTANT)
        bpf_probe_read_kernel(&value, sizeof value, (char *)context + where.register_offset);
    if (where.kind == ES_ARGUMENT_MEMORY)
        bpf_probe_read_user(&value, sizeof value, (char *)value + where.number);
    unsigned unused_bits = (64 - 8 * where.size) & 63;
    value <<= unused_bits;
    return where.is_signed ? (long)value >> unused_bits : (long)(value >> unused_bits);
}
#endif
