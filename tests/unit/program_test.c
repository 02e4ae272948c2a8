/* What is shown of a process when its arguments must not be. */
#include "target/process/program.h"
#include "unit.h"

#define PYTHON "/bin/python3.13"

static void assert_shown(const char *executable, const char *const *words, const char *expected)
{
    g_autofree char *shown = es_program_describe(executable, words);
    assert_string_equal(shown, expected);
}

#define ASSERT_ENTRY_POINT(expected, ...) \
    assert_shown(PYTHON, (const char *[]){__VA_ARGS__, NULL}, PYTHON expected)

static void options_and_their_values_are_passed_over(void **state)
{
    ASSERT_ENTRY_POINT(" a b.py", "python3", "a b.py", "secret");
    ASSERT_ENTRY_POINT(" a.py", "/my venv/bin/python", "a.py", "-m", "secret");
    ASSERT_ENTRY_POINT(" a.py", "python3", "-X", "secret", "-uW", "secret", "-OO", "a.py");
    ASSERT_ENTRY_POINT(" a.py", "python3", "-Xmc secret", "-Wc", "a.py", "secret");
    ASSERT_ENTRY_POINT(" a.py", "python3", "-X", "-c", "a.py", "secret");
    ASSERT_ENTRY_POINT(" a.py", "python3", "--check-hash-based-pycs", "never", "a.py");
    ASSERT_ENTRY_POINT(" -a.py", "python3", "--", "-a.py", "secret");
    ASSERT_ENTRY_POINT(" -m a.b", "python3", "-m", "a.b", "secret");
    ASSERT_ENTRY_POINT(" -m a.b", "python3", "-Bma.b", "secret");
}

static void code_is_never_shown(void **state)
{
    ASSERT_ENTRY_POINT(" -c", "python3", "-c", "secret", "secret");
    ASSERT_ENTRY_POINT(" -c", "python3", "-Iucsecret", "secret");
}

static void what_is_not_understood_ends_the_reading(void **state)
{
    ASSERT_ENTRY_POINT("", "python3");
    ASSERT_ENTRY_POINT("", "python3", "-", "secret");
    ASSERT_ENTRY_POINT("", "python3", "--jit", "secret");
    ASSERT_ENTRY_POINT("", "python3", "-Z", "secret");
    ASSERT_ENTRY_POINT("", "python3", "-X");
    ASSERT_ENTRY_POINT("", "python3", "-m");
    ASSERT_ENTRY_POINT("", "python3", "--");
    assert_shown(PYTHON, (const char *[]){NULL}, PYTHON);
}

static void a_title_or_a_host_gives_only_the_executable(void **state)
{
    ASSERT_ENTRY_POINT("", "worker secret", "", "");
    ASSERT_ENTRY_POINT("", "python3 a.py secret");
    ASSERT_ENTRY_POINT("", "worker", "cret");
    ASSERT_ENTRY_POINT("", "worker --with /bin/python3", "cret");
    assert_shown("/bin/python-host", (const char *[]){"python3", "secret", NULL},
                 "/bin/python-host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_their_values_are_passed_over),
        cmocka_unit_test(code_is_never_shown),
        cmocka_unit_test(what_is_not_understood_ends_the_reading),
        cmocka_unit_test(a_title_or_a_host_gives_only_the_executable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
