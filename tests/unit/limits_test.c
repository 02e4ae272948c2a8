/* The bounds on what a target can make the loader open, read and keep. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "sources/probes/names.h"
#include "sources/probes/pending.h"
#include "target/arch.h"
#include "target/elf/elf_file.h"
#include "target/elf/symbols.h"
#include "unit.h"
#include "verbs/gil/gil.h"

static void mappings_with_endless_paths_are_cut_off(void **state)
{
    enum {
        DEPTH = 800,
        COPIES = 1000,
    };
    g_auto(EsFd) home = open(".", O_PATH);
    g_autofree char *top = g_dir_make_tmp(NULL, NULL);
    g_autofree char *name = g_strnfill(255, 'd');
    assert_int_equal(chdir(top), 0);
    for (guint i = 0; i < DEPTH; i++)
        assert_true(mkdir(name, 0700) == 0 && chdir(name) == 0);
    g_auto(EsFd) file = open("file", O_RDWR | O_CREAT, 0600);
    void *copies[COPIES];
    for (guint i = 0; i < COPIES; i++)
        copies[i] = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
    g_autoptr(GArray) mappings = es_proc_mappings(getpid(), NULL);
    for (guint i = 0; i < COPIES; i++)
        munmap(copies[i], 1);
    unlink("file");
    for (guint i = 0; i < DEPTH; i++)
        assert_true(chdir("..") == 0 && rmdir(name) == 0);
    assert_true(fchdir(home) == 0 && rmdir(top) == 0);

    guint cut = 0;
    for (guint i = 0; i < mappings->len; i++)
        cut += strlen(g_array_index(mappings, EsMapping, i).path) == PATH_MAX;
    assert_in_range(cut, 1, COPIES - 1);
}

/* Whether a sparse file is accepted that has `count` such sections, and such a segment. */
static gboolean accepts(Elf64_Shdr section, guint count, Elf64_Phdr segment)
{
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_machine = ES_ARCH_ELF_MACHINE,
                         .e_phoff = 64,
                         .e_phnum = 1,
                         .e_shoff = 128,
                         .e_shnum = 1 + count};
    g_auto(EsFd) file = memfd_create("sparse", MFD_CLOEXEC);
    assert_true(ftruncate(file, (off_t)1 << 36) == 0 && pwrite(file, &header, 64, 0) > 0 &&
                pwrite(file, &segment, sizeof segment, 64) > 0);
    for (guint i = 1; i <= count; i++)
        assert_true(pwrite(file, &section, sizeof section, 128 + i * sizeof section) > 0);
    g_autoptr(Elf) elf = es_elf_open(file);
    return elf != NULL;
}

static void elf_tables_that_would_cost_too_much_are_refused(void **state)
{
    Elf64_Shdr symbols = {.sh_type = SHT_SYMTAB, .sh_size = 200 << 20};
    Elf64_Phdr code = {PT_LOAD, .p_filesz = 1ULL << 35};
    assert_true(accepts(symbols, 1, code));
    assert_false(accepts(symbols, 100, code));
    assert_false(accepts(symbols, 0, (Elf64_Phdr){PT_NOTE, .p_filesz = 1ULL << 35}));
    assert_true(accepts((Elf64_Shdr){0, SHT_STRTAB, .sh_size = 16}, 1, code));
    assert_false(accepts((Elf64_Shdr){0, SHT_STRTAB, SHF_COMPRESSED, .sh_size = 16}, 1, code));
    assert_false(accepts((Elf64_Shdr){0, SHT_STRTAB, .sh_size = SELFMAG}, 1, code));
}

static void a_table_of_symbols_stops_growing(void **state)
{
    EsSymbols *symbols = es_symbols_new();
    g_autofree char *name = g_strnfill(1024, 'n');
    for (guint i = 0; i < 140000; i++)
        es_symbols_add(symbols, i, 1, name);
    assert_string_equal(es_symbols_find(symbols, 100000), name);
    assert_null(es_symbols_find(symbols, 139999));
    es_symbols_free(symbols);
}

static void never_called(const struct es_tally_key *key, const struct es_tally *tally, void *unused)
{
    fail();
}

static void debts_that_are_never_paid_are_written_off(void **state)
{
    g_autoptr(GHashTable) ledger = es_pending_new();
    for (guint64 id = 0; id < 200000; id++)
        es_pending_add(ledger, &(struct es_tally_key){{id}}, &(struct es_tally){G_MAXUINT64});
    assert_int_equal(es_pending_settle(ledger, never_called, NULL).details, 200000);
    for (guint i = 0; i < 5; i++)
        es_pending_settle(ledger, never_called, NULL);
    assert_int_equal(g_hash_table_size(ledger), 1 << 17);
}

static const EsFrame *frame_named(const char *name)
{
    const char *none = es_intern_if_room("", 0);
    return es_frame_intern_if_room(
        &(EsFrame){es_intern_if_room(name, strlen(name)), none, none, 2, 1});
}

static void a_sweep_frees_just_what_no_holder_uses(void **state)
{
    es_sweep();
    gsize empty = es_pool_bytes();
    EsTable *table = es_table_new(&es_holders_schema);
    const EsFrame *kept = frame_named("kept"), *function = es_frame_function(kept);
    es_table_add(table, (EsCell[ES_MAX_COLUMNS]){[ES_HOLDER_FRAMES].stack = &(EsStack){&kept, 1}});
    gsize used = es_pool_bytes();
    frame_named("dropped");
    assert_true(es_pool_bytes() > used);
    es_sweep();
    assert_int_equal(es_pool_bytes(), used);
    assert_ptr_equal(frame_named("kept"), kept);
    assert_string_equal(function->name, "kept");
    es_table_free(table);
    es_sweep();
    assert_int_equal(es_pool_bytes(), empty);

    const char *lasting = es_intern_for_ever("lasting", 7);
    es_sweep();
    assert_ptr_equal(es_intern_if_room("lasting", 7), lasting);
}

/* Whether a sweep leaves the pool as large as it is now. */
static gboolean is_all_held(void)
{
    gsize before = es_pool_bytes();
    es_sweep();
    return es_pool_bytes() == before;
}

static void a_text_lasts_until_its_last_holder_is_freed(void **state)
{
    EsNames *names = es_names_new(10, FALSE);
    es_sweep();
    gsize empty = es_pool_bytes();
    const char *text = es_intern("shared");
    es_names_add_thread(names, 1, 1, 1, text, NULL);
    assert_true(is_all_held());

    EsTable *table = es_table_new(&es_threads_schema);
    for (guint i = 0; i < 4; i++)
        es_table_add(table, (EsCell[ES_MAX_COLUMNS]){
                                [ES_THREAD_NAME].text = text, [ES_THREAD_TID].number = i % 2});
    es_names_free(names);
    assert_true(is_all_held());

    EsStack *stack = es_stack_copy(&(EsStack){(const EsFrame *[]){frame_named(text)}, 1});
    es_frame_function(es_frame_function(stack->frames[0]));
    es_table_free(table);
    assert_true(is_all_held());
    es_stack_free(stack);
    es_sweep();
    assert_int_equal(es_pool_bytes(), empty);
}

static void a_full_pool_takes_no_new_names_until_it_is_swept(void **state)
{
    const EsFrame *early = frame_named("early");
    g_autofree char *name = g_strnfill(1 << 20, 'n');
    for (guint i = 0; i < 256; i++)
        assert_non_null(es_intern_if_room(name, (1 << 20) - i));
    es_intern_if_room(name, 1 << 19);
    assert_null(es_intern_if_room("late", 4));
    assert_string_equal(es_intern_for_ever("late", 4), "<too many names>");
    assert_ptr_equal(frame_named("early"), early);
    EsFrame other_line = *early;
    other_line.line++;
    assert_string_equal(es_frame_intern_if_room(&other_line)->name, "[too many names]");

    g_autoptr(EsRecording) recording = es_recording_new(&es_record_contents);
    EsNames *names = es_names_new(10, FALSE);
    struct {
        struct es_forwarded notice;
        struct evalsnoop_name name;
    } sent = {{ES_FORWARDED_NAME, sizeof sent.name}, {1, .name_size = 4, .text = "late"}};
    es_names_add(names, &sent.notice, recording);
    assert_string_equal(es_names_find(names, 1, recording)->name, "<unknown>");
    assert_non_null(g_tree_lookup(recording->lost, "unnamed"));
    es_sweep();
    es_names_add(names, &sent.notice, recording);
    assert_string_equal(es_names_find(names, 1, recording)->name, "late");
    es_names_free(names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_with_endless_paths_are_cut_off),
        cmocka_unit_test(elf_tables_that_would_cost_too_much_are_refused),
        cmocka_unit_test(a_table_of_symbols_stops_growing),
        cmocka_unit_test(debts_that_are_never_paid_are_written_off),
        cmocka_unit_test(a_sweep_frees_just_what_no_holder_uses),
        cmocka_unit_test(a_text_lasts_until_its_last_holder_is_freed),
        cmocka_unit_test(a_full_pool_takes_no_new_names_until_it_is_swept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
