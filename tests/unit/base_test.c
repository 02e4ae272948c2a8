#include "unit.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

static void durations_take_units(void **state)
{
    static const struct {
        const char *text;
        guint64 ns;
    } good[] = {{"10", 10000000000},  {"1.5s", 1500000000}, {"500ms", 500000000},
                {"2m", 120000000000}, {"7us", 7000},        {".25", 250000000}};
    static const char *const bad[] = {"", "s", "-1", "1x", "1 s", "1.2.3", "1e3", "99999999999h"};
    guint64 ns;
    for (gsize i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(es_parse_duration(good[i].text, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(es_parse_duration(bad[i], &ns));
}

static void figures_read_well(void **state)
{
    assert_string_equal(es_show_count(999).text, "999");
    assert_string_equal(es_show_count(G_MAXUINT64).text, "18,446,744,073,709,551,615");
    assert_string_equal(es_show_duration(999).text, "999 ns");
    assert_string_equal(es_show_duration(999999).text, "1.00 ms");
    assert_string_equal(es_show_duration(12345678901).text, "12.3 s");
    assert_string_equal(es_show_bytes(1536).text, "1.50 KiB");
    assert_string_equal(es_show_share(1, 0).text, "0.0%");
}

static void any_bytes_become_harmless_text(void **state)
{
    g_autofree char *valid = es_text_valid("a\xff\0é\xe2\x82", 7);
    assert_string_equal(valid, "a\\xff\\x00é\\xe2\\x82");
    g_autofree char *shown = es_text_printable("\x1b[2J\n\xc2\x9b日本");
    assert_string_equal(shown, "\\x1b[2J\\n\\u009b日本");
    assert_int_equal(es_text_width("日本a"), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(any_bytes_become_harmless_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
