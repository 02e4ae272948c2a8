#include "unit.h"

#include <string.h>

#include "base/error.h"
#include "base/options.h"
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

static const EsOption declared[] = {
    {"limit", 'n', ES_OPTION_NUMBER, "N", "", "20", 0, 100},
    {"function", 'f', ES_OPTION_LIST, "GLOB", ""},
    {"pairs", 0, ES_OPTION_FLAG, NULL, ""},
    {NULL},
};

static EsOptions *parse(const char *line, GError **error)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    return es_options_parse("verb", (const EsOption *const[]){declared, NULL}, words, error);
}

static void options_have_the_usual_spellings(void **state)
{
    g_autoptr(EsOptions) options = parse("-n5 -f a file --function=b --pairs -- run -n 7", NULL);
    assert_int_equal(es_options_number(options, "limit"), 5);
    assert_string_equal(es_options_list(options, "function")[1], "b");
    assert_true(es_options_given(options, "pairs"));
    assert_string_equal(es_options_operands(options)[0], "file");
    assert_int_equal(g_strv_length((char **)es_options_command(options)), 3);

    g_autoptr(EsOptions) defaults = parse("", NULL);
    assert_int_equal(es_options_number(defaults, "limit"), 20);
    assert_false(es_options_given(defaults, "limit"));
}

static void wrong_options_get_a_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"--pair", "did you mean --pairs?"}, {"-n 5x", "from 0 to 100"},
        {"-n 101", "from 0 to 100"},         {"-n", "write --limit N"},
        {"-n -- run", "write --limit N"},    {"--pairs=1", "leave the value out"},
        {"-n1 -n2", "give it once"},         {"-z", "--help"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(parse(cases[i][0], &error));
        assert_int_equal(error->code, ES_ERROR_USAGE);
        assert_non_null(strstr(error->message, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(any_bytes_become_harmless_text),
        cmocka_unit_test(options_have_the_usual_spellings),
        cmocka_unit_test(wrong_options_get_a_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
