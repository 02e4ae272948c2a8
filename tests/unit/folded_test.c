#include <stdlib.h>

#include "base/pool.h"
#include "unit.h"
#include "verbs/profile/profile.h"

static const EsFrame *python_frame(const char *name, const char *file, guint32 line)
{
    return es_frame_intern(
        &(EsFrame){es_constant(name), es_constant(file), es_constant(""), line, 1});
}

static void add_samples(EsRecording *recording, guint64 tid, const EsFrame *leaf, guint64 samples,
                        guint64 off_cpu_ns)
{
    const EsFrame *frames[] = {python_frame("main", "a.py", 7), leaf};
    es_table_add(es_recording_table(recording, &es_samples_schema),
                 (EsCell[ES_MAX_COLUMNS]){
                     [ES_PROFILE_THREAD] = {.text = es_constant("worker")},
                     [ES_PROFILE_TID] = {tid},
                     [ES_PROFILE_OPCODE] = {.text = es_constant("CALL")},
                     [ES_PROFILE_FRAMES] = {.stack = &(EsStack){frames, 2}},
                     [ES_PROFILE_SAMPLES] = {samples},
                     [ES_PROFILE_CPU] = {samples * 1000},
                     [ES_PROFILE_OFF_CPU] = {off_cpu_ns},
                 });
}

static void assert_folded(const EsRecording *recording, const char *expected)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    es_folded_format.write(recording, &(EsView){0}, out);
    fclose(out);
    assert_string_equal(text, expected);
}

static void threads_add_up_and_syntax_is_spelt_out(void **state)
{
    g_autoptr(EsRecording) recording = es_recording_new(&es_profile_verb.contents);
    add_samples(recording, 1, python_frame("f;g", "b\n.py", 3), 2, 0);
    add_samples(recording, 2, python_frame("f;g", "b\n.py", 3), 3, 0);
    add_samples(recording, 2, es_marker_frame("step 12"), 1, 0);
    assert_folded(recording, "main (a.py:7);f\\x3bg (b\\n.py:3) 5000\n"
                             "main (a.py:7);step\\x2012 1000\n");
}

static void time_off_the_cpu_makes_it_wall_time(void **state)
{
    g_autoptr(EsRecording) recording = es_recording_new(&es_profile_verb.contents);
    add_samples(recording, 1, python_frame("f", "a.py", 3), 2, 500);
    assert_folded(recording, "main (a.py:7);f (a.py:3) 2500\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_add_up_and_syntax_is_spelt_out),
        cmocka_unit_test(time_off_the_cpu_makes_it_wall_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
