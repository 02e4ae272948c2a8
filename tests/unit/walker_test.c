/* The sampler's frame walker on a real, blocked interpreter, through reads that fail or lie. */
#include "unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf/profile.h"
#include "target/cpython/lines.h"
#include "target/cpython/walker.h"
#include "target/interpreter.h"
#include "target/process/proc.h"

static const char program[] = "import os, threading\n"
                              "def inner(_):\n"
                              "    os.write(1, b'%d' % threading.get_ident()); os.read(0, 1)\n"
                              "def outer():\n"
                              "    sorted([1], key=inner)\n"
                              "outer()\n";
static const char true_stack[] = "inner:3 outer:5 <module>:6 ";

static GPid child;
static int to_child;
static EsWalker model;
static struct es_walked_frame frames[ES_MAX_DEPTH];

/* Reads are numbered from 1. From `first_bad` to `last_bad` they fail, or give `lie`. */
static struct {
    guint count, first_bad, last_bad;
    GRand *lie;
} reads;

static gboolean unreliable_read(int source, guint64 address, void *into, gsize size)
{
    gboolean worked = es_memory_read(source, address, into, size);
    if (++reads.count < reads.first_bad || reads.count > reads.last_bad)
        return worked;
    if (!reads.lie || !size)
        return FALSE;
    for (int i = 0; i < 8; i++)
        ((guint8 *)into)[g_rand_int_range(reads.lie, 0, size)] = g_rand_int(reads.lie);
    return worked;
}

static int start(void **state)
{
    int from_child;
    char ident[32] = "";
    char *command[] = {"/usr/bin/python3", "-c", (char *)program, NULL};
    EsInterpreter found;
    if (!g_spawn_async_with_pipes(NULL, command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, &to_child, &from_child, NULL, NULL) ||
        read(from_child, ident, sizeof ident - 1) <= 0 ||
        !es_interpreter_find(child, &found, NULL) || !found.image)
        return -1;
    while (es_proc_thread_state(child, child) == 'R')
        g_thread_yield();
    model = (EsWalker){{.runtime = found.image->cpython_runtime + found.bias,
                        .thread_pointer = strtoull(ident, NULL, 10)},
                       es_layout_of(found.image, NULL),
                       unreliable_read,
                       es_proc_open_memory(child, O_RDONLY, NULL)};
    return model.layout && model.source >= 0 ? 0 : -1;
}

static int stop(void **state)
{
    close(to_child);
    return waitpid(child, NULL, 0) == child ? 0 : -1;
}

static void code_free(gpointer code)
{
    g_bytes_unref(((EsCode *)code)->lines);
    g_free(code);
}

static void keep_code(EsWalker *walker, void *codes)
{
    EsWalker reliable = *walker;
    reliable.read = es_memory_read;
    EsCode *code = g_new0(EsCode, 1);
    es_walker_read_code(&reliable, code);
    g_hash_table_insert(codes, (gpointer)walker->walk.code_id, code);
}

/* Returns the frames as text. */
static char *walk(EsWalker *walker, guint first_bad, guint last_bad)
{
    g_autoptr(GHashTable) codes = g_hash_table_new_full(NULL, NULL, NULL, code_free);
    reads.count = 0, reads.first_bad = first_bad, reads.last_bad = last_bad;
    es_walker_run(walker, frames, keep_code, codes);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < walker->walk.depth; i++) {
        const EsCode *code = g_hash_table_lookup(codes, (gpointer)frames[i].code);
        if (code && code->name && code->lines)
            g_string_append_printf(
                text, "%s:%u ", code->name,
                es_line_at(walker->layout->walk.line_format, g_bytes_get_data(code->lines, NULL),
                           g_bytes_get_size(code->lines), code->first_line, frames[i].position));
    }
    return g_string_free(text, FALSE);
}

static void finds_the_stack_and_its_calls_from_c(void **state)
{
    EsWalker walker = model;
    g_autofree char *found = walk(&walker, 0, 0);
    assert_int_equal(walker.walk.outcome, ES_WALK_COMPLETE);
    assert_string_equal(found, true_stack);
    assert_true(frames[0].anchor && !frames[1].anchor && frames[2].anchor);
}

static void another_thread_has_no_frames(void **state)
{
    EsWalker walker = model;
    g_free(walk(&walker, 0, 0));
    walker.walk.thread_pointer += 65536; /* the state that it remembers is not this thread's */
    g_autofree char *found = walk(&walker, 0, 0);
    assert_int_equal(walker.walk.outcome, ES_WALK_COMPLETE);
    assert_string_equal(found, "");
}

/* After a failed read, the stack is whole, or is the caller's whole one, or is lost by name. */
static void each_failing_read_is_harmless_or_has_a_reason(void **state)
{
    EsWalker walker = model;
    g_free(walk(&walker, 0, 0));
    guint total = reads.count, reasons = 0;
    for (guint lasting = 0; lasting <= 1; lasting++) {
        for (guint bad = 2; bad <= total; bad++) {
            walker = model;
            g_autofree char *found = walk(&walker, bad, lasting ? G_MAXUINT : bad);
            EsLoss loss = es_walk_loss(walker.walk.outcome);
            if (loss != ES_LOSS_COUNT)
                reasons |= 1U << walker.walk.outcome;
            else if (strcmp(found, "outer:5 <module>:6 ") != 0)
                assert_string_equal(found, true_stack);
        }
    }
    assert_int_equal(reasons,
                     1 << ES_WALK_NO_THREAD | 1 << ES_WALK_BAD_FRAME | 1 << ES_WALK_BAD_CODE);
}

static void rubbish_never_makes_a_walk_crash_or_run_on(void **state)
{
    reads.lie = g_rand_new_with_seed(1);
    guint lost = 0;
    for (guint round = 0; round < 5000; round++) {
        EsWalker walker = model;
        guint first = 1 + round % 40;
        g_free(walk(&walker, first, first + round % 3));
        assert_in_range(reads.count, 1, 200);
        lost += es_walk_loss(walker.walk.outcome) != ES_LOSS_COUNT;
    }
    g_clear_pointer(&reads.lie, g_rand_free);
    assert_true(lost > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_stack_and_its_calls_from_c),
        cmocka_unit_test(another_thread_has_no_frames),
        cmocka_unit_test(each_failing_read_is_harmless_or_has_a_reason),
        cmocka_unit_test(rubbish_never_makes_a_walk_crash_or_run_on),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
