/* A perf map that is read while it grows must give the same names as one that is read at once. */
#include "fuzz.h"
#include "target/elf/perf_map.h"

enum {
    PIECES = 8,
};

void make_seeds(void)
{
    ADD_SEED(
        "\x12\x30"
        "10 8 first\n10 4 again\n0x2f 2 py::f:a.py\nffffffffffffffff ffffffffff far\n1 2 unfin");
    g_autoptr(GString) many = g_string_new("\x20\x21");
    for (guint i = 200; i; i--)
        g_string_append_printf(many, "%x 3 f%u\n", i / 2, i);
    add_seed(many->str, many->len);
}

void fuzz(Input *input)
{
    guint64 addresses[2];
    for (gsize i = 0; i < G_N_ELEMENTS(addresses); i++)
        addresses[i] = take_number(input);
    EsPerfMap *whole = es_perf_map_new(take_file(input));
    int file = take_file(&(Input){input->at, 0});
    EsPerfMap *growing = es_perf_map_new(file);
    for (guint piece = 1; piece <= PIECES; piece++) {
        gsize size = piece == PIECES ? input->size : input->size - (input->size >> piece);
        g_assert_true(pwrite(file, input->at, size, 0) == (gssize)size);
        es_perf_map_find(growing, addresses[0]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(addresses); i++) {
        const char *name = es_perf_map_find(whole, addresses[i]);
        g_assert_true(!name || g_utf8_validate(name, -1, NULL));
        g_assert_cmpstr(name, ==, es_perf_map_find(growing, addresses[i]));
    }
    es_perf_map_free(growing);
    es_perf_map_free(whole);
}
