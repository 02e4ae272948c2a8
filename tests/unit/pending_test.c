#include "unit.h"

#include "sources/probes/pending.h"

static void add_calls(EsPending *pending, guint64 calls, guint64 ns, int sign)
{
    struct evalsnoop_record record = {{.id = 1, .tag = EVALSNOOP_KIND_RETURNED}, calls, {ns}};
    es_pending_add_record(pending, 0, &record, sign);
}

static void show(const struct es_tally_key *key, const struct es_tally *tally, void *shown)
{
    *(guint64 *)shown += tally->count;
}

static void calls_behind_a_lost_flush_are_accounted_for(void **state)
{
    g_autoptr(GHashTable) pending = es_pending_new();
    guint64 shown = 0;
    add_calls(pending, 2, 1000, 1);
    assert_int_equal(es_pending_settle(pending, show, &shown).events, 0);

    /* The flush of those two slow calls finds no room. */
    add_calls(pending, 2, 1000, -1);
    assert_int_equal(es_pending_settle(pending, show, &shown).events, 2);
    assert_int_equal(es_pending_stranded(pending).events, 0);

    /* Five fast ones do. Of the seven, two were shown and BPF counts two as lost. */
    add_calls(pending, 5, 50, 1);
    assert_int_equal(es_pending_settle(pending, show, &shown).events, 0);
    assert_int_equal(shown, 2);
    assert_int_equal(es_pending_stranded(pending).events, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_behind_a_lost_flush_are_accounted_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
