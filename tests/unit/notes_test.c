/* Text that the kernel and the compiler write about a target: probe arguments, and overlays. */
#include <asm/ptrace.h>

#include "bpf/probe_argument.h"
#include "sources/uprobes/usdt.h"
#include "target/process/layers.h"
#include "unit.h"

static union es_probe_argument parsed(const char *text)
{
    guint64 cookie;
    assert_true(es_usdt_parse_argument(text, &cookie));
    return (union es_probe_argument){.cookie = cookie};
}

#ifdef __x86_64__

static void an_argument_is_a_register_a_constant_or_memory(void **state)
{
    union es_probe_argument in_register = parsed("-4@%r12d");
    assert_int_equal(in_register.kind, ES_ARGUMENT_REGISTER);
    assert_int_equal(in_register.register_offset, offsetof(struct pt_regs, r12));
    assert_int_equal(in_register.size, 4);
    assert_true(in_register.is_signed);

    union es_probe_argument constant = parsed("8@$-2");
    assert_int_equal(constant.kind, ES_ARGUMENT_CONSTANT);
    assert_int_equal(constant.number, -2);
    assert_false(constant.is_signed);

    union es_probe_argument in_memory = parsed("2@-112(%rbp)");
    assert_int_equal(in_memory.kind, ES_ARGUMENT_MEMORY);
    assert_int_equal(in_memory.register_offset, offsetof(struct pt_regs, rbp));
    assert_int_equal(in_memory.number, -112);
    assert_int_equal(parsed("1@(%rax)").number, 0);
}

#define ASSERT_FOUND(name) \
    assert_int_equal(parsed("8@%" #name).register_offset, offsetof(struct pt_regs, name))

static void each_register_is_found_in_pt_regs(void **state)
{
    ASSERT_FOUND(rax);
    ASSERT_FOUND(rbx);
    ASSERT_FOUND(rcx);
    ASSERT_FOUND(rdx);
    ASSERT_FOUND(rsi);
    ASSERT_FOUND(rdi);
    ASSERT_FOUND(rbp);
    ASSERT_FOUND(rsp);
    ASSERT_FOUND(r8);
    ASSERT_FOUND(r9);
    ASSERT_FOUND(r10);
    ASSERT_FOUND(r11);
    ASSERT_FOUND(r12);
    ASSERT_FOUND(r13);
    ASSERT_FOUND(r14);
    ASSERT_FOUND(r15);
}

#else

#define OFFSET_OF(name) offsetof(struct user_pt_regs, name)

static void an_argument_is_a_register_a_constant_or_memory(void **state)
{
    union es_probe_argument in_register = parsed("-4@x19");
    assert_int_equal(in_register.kind, ES_ARGUMENT_REGISTER);
    assert_int_equal(in_register.size, 4);
    assert_true(in_register.is_signed);

    union es_probe_argument constant = parsed("8@-2");
    assert_int_equal(constant.kind, ES_ARGUMENT_CONSTANT);
    assert_int_equal(constant.number, -2);

    union es_probe_argument in_memory = parsed("2@[x29, -112]");
    assert_int_equal(in_memory.kind, ES_ARGUMENT_MEMORY);
    assert_int_equal(in_memory.register_offset, OFFSET_OF(regs[29]));
    assert_int_equal(in_memory.number, -112);
    assert_int_equal(parsed("1@[x0]").number, 0);
}

static void each_register_is_found_in_pt_regs(void **state)
{
    assert_int_equal(parsed("8@x0").register_offset, OFFSET_OF(regs[0]));
    assert_int_equal(parsed("4@w7").register_offset, OFFSET_OF(regs[7]));
    assert_int_equal(parsed("8@x30").register_offset, OFFSET_OF(regs[30]));
    assert_int_equal(parsed("8@[sp, #16]").register_offset, OFFSET_OF(sp));
}

#endif

static void any_other_argument_is_refused(void **state)
{
    static const char *const texts[] = {
        "",
        "-",
        "8",
        "8@",
        "3@%rax",
        "8@%",
        "8@%xmm0",
        "8@$",
        "8@$1x",
        "8@4(%rax",
        "8@name(%rip)",
        "8@(%rax,%rbx,8)",
        "8@%rax x",
        "8@%r1",
        "8@(%)",
        "8@$5000000000",
        "8@%rax eax",
        "8@x31",
        "8@x1x",
        "8@[x0",
        "8@[x0, x1]",
        "8@5000000000",
    };
    guint64 cookie;
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        if (es_usdt_parse_argument(texts[i], &cookie))
            fail_msg("'%s' was accepted", texts[i]);
}

static void assert_lower(const char *line, const char *expected)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    es_parse_lower_folders(line, folders);
    g_ptr_array_add(folders, NULL);
    g_autofree char *joined = g_strjoinv("|", (char **)folders->pdata);
    assert_string_equal(joined, expected);
}

#define OVERLAY "70 29 0:55 / /merged rw,relatime shared:1 - overlay none rw,"

static void lower_folders_are_read_in_both_spellings(void **state)
{
    assert_lower(OVERLAY "lowerdir=/a:/b\\040c,upperdir=/u,workdir=/w", "/a|/b c");
    assert_lower(OVERLAY "lowerdir+=/a:1,lowerdir+=/b,upperdir=/u", "/a:1|/b");
    assert_lower(OVERLAY "lowerdir=/a::/data", "/a|/data");
    assert_lower(OVERLAY "lowerdir=relative:/b", "/b");
    assert_lower("70 29 0:55 / /m rw - tmpfs none rw,lowerdir=/a", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_argument_is_a_register_a_constant_or_memory),
        cmocka_unit_test(each_register_is_found_in_pt_regs),
        cmocka_unit_test(any_other_argument_is_refused),
        cmocka_unit_test(lower_folders_are_read_in_both_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
