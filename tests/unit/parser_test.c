#include "unit.h"

#include <string.h>

#include "base/error.h"
#include "cli/parser.h"

typedef struct {
    guint64 limit;
    gboolean has_limit, pairs;
    EsTexts functions;
    const char *sort;
} Values;

static const EsOption declared[] = {
    {"limit", 'n', ES_NUMBER(Values, limit), "N", "", "20", 0, 100,
     .given = offsetof(Values, has_limit)},
    {"function", 'f', ES_LIST(Values, functions), "GLOB", ""},
    {"pairs", 0, ES_FLAG(Values, pairs), NULL, ""},
    {NULL},
};

static const EsOption by_size[] = {
    {"sort", 0, ES_TEXT(Values, sort), "KEY", "", "count",
     .choices = (const char *const[]){"count", "bytes", NULL}},
    {NULL},
};

static const EsOption by_time[] = {
    {"sort", 0, ES_TEXT(Values, sort), "KEY", "", "total",
     .choices = (const char *const[]){"total", "self", NULL}},
    {NULL},
};

static void options_have_the_usual_spellings(void **state)
{
    g_auto(GStrv) words = g_strsplit("-n5 -f a file --function=b --pairs -- run -n 7", " ", 0);
    g_autoptr(EsParser) parser = es_parser_new("verb", words);
    Values values = {0};
    es_parser_bind(parser, declared, &values);
    assert_int_equal(values.limit, 20);
    assert_false(values.has_limit);
    assert_null(values.functions);

    assert_true(es_parser_run(parser, NULL));
    assert_int_equal(values.limit, 5);
    assert_true(values.has_limit && values.pairs);
    assert_string_equal(values.functions[1], "b");
    assert_null(values.functions[2]);
    assert_string_equal(es_parser_operands(parser)[0], "file");
    assert_int_equal(g_strv_length((char **)es_parser_command(parser)), 3);
}

static void wrong_options_get_a_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"--pair", "did you mean --pairs?"}, {"-n 5x", "from 0 to 100"},
        {"-n 101", "from 0 to 100"},         {"-n", "write --limit N"},
        {"-n -- run", "write --limit N"},    {"--pairs=1", "leave the value out"},
        {"-n1 -n2", "give it once"},         {"-z", "--help"},
        {"--lim 3", "no option --lim"},      {"-limit 3", "no option -limit"},
        {"-zn3", "no option -zn3"},          {"--function=", "is empty"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = g_strsplit(cases[i][0], " ", 0);
        g_autoptr(EsParser) parser = es_parser_new("verb", words);
        g_autoptr(GError) error = NULL;
        Values values = {0};
        es_parser_bind(parser, declared, &values);
        assert_false(es_parser_run(parser, &error));
        assert_int_equal(error->code, ES_ERROR_USAGE);
        assert_non_null(strstr(error->message, cases[i][1]));
    }
}

static void a_value_goes_to_the_verbs_that_take_it(void **state)
{
    g_autoptr(EsParser) parser = es_parser_new("verb", (char *const[]){"--sort", "self", NULL});
    es_parser_allow(parser, by_size, "sizes");
    es_parser_allow(parser, by_time, "times");
    assert_true(es_parser_run(parser, NULL));

    g_autoptr(GError) unbound = NULL, unfit = NULL;
    assert_false(es_parser_settle(parser, "this", "add one", &unbound));
    assert_non_null(strstr(unbound->message, "an option of sizes, times; add one"));
    Values sizes = {0}, times = {0};
    es_parser_bind(parser, by_size, &sizes);
    assert_false(es_parser_settle(parser, "this", "add one", &unfit));
    assert_non_null(strstr(unfit->message, "count, bytes"));
    es_parser_bind(parser, by_time, &times);
    assert_true(es_parser_settle(parser, "this", "add one", NULL));
    assert_string_equal(sizes.sort, "count");
    assert_string_equal(times.sort, "self");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_have_the_usual_spellings),
        cmocka_unit_test(wrong_options_get_a_remedy),
        cmocka_unit_test(a_value_goes_to_the_verbs_that_take_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
