/* What the sampler keeps about a process must outlast a sweep of the pool, and not the process. */
#include <string.h>

#include "sources/sampler/process.h"
#include "unit.h"

static void a_sampled_process_holds_its_code_until_it_is_freed(void **state)
{
    es_sweep();
    gsize empty = es_pool_bytes();
    EsSampled *process = es_sampled_new(1, NULL, NULL);
    g_autofree struct es_code_record *record = g_new0(struct es_code_record, 1);
    record->parts[ES_CODE_NAME] = record->parts[ES_CODE_FILE] =
        (struct es_span){.size = 4, .width = 1};
    memcpy(record->data, "spinx.py", 8);
    es_sampled_take_code(process, record);
    es_sweep();
    gsize used = es_pool_bytes();
    assert_true(used > empty);
    for (gint32 position = 0; position < 2; position++) {
        struct es_walked_frame walked = {.position = position};
        const EsFrame *frame = es_sampled_frame(process, &walked, &(guint64){0});
        assert_string_equal(frame->name, "spin");
        assert_string_equal(frame->file, "x.py");
        es_sweep();
        assert_int_equal(es_pool_bytes(), used);
    }
    es_sampled_free(process);
    es_sweep();
    assert_int_equal(es_pool_bytes(), empty);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sampled_process_holds_its_code_until_it_is_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
