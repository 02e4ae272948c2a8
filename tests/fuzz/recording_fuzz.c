/* A recording is loaded, written in every format, compared, and loaded again. */
#include <string.h>

#include "evalsnoop/abi.h"
#include "export/diff/latency.h"
#include "export/graph/fold.h"
#include "fuzz.h"
#include "recording/load.h"
#include "recording/merge.h"
#include "recording/narrow.h"
#include "recording/save.h"
#include "recording/span.h"
#include "verbs/opcodes/opcodes.h"

size_t LLVMFuzzerMutate(guint8 *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(guint8 *data, size_t size, size_t room, unsigned seed);

void make_seeds(void)
{
    g_autoptr(GDir) samples = g_dir_open(g_getenv("FUZZ_SAMPLES"), 0, NULL);
    for (const char *name; (name = g_dir_read_name(samples));) {
        g_autofree char *path = g_build_filename(g_getenv("FUZZ_SAMPLES"), name, NULL);
        g_autofree char *text = NULL;
        g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
        g_autofree char *twice = g_strconcat(text, text, NULL);
        add_seed(text, strlen(text));
        add_seed(twice, strlen(twice));
        /* With this setting, a profile is shown as one of tasks. */
        g_autoptr(GString) of_tasks = g_string_new(text);
        if (g_string_replace(of_tasks, "\"frequency\":", "\"tasks\":true,\"frequency\":", 0))
            add_seed(of_tasks->str, of_tasks->len);
    }
}

/* Blind changes seldom leave valid JSON, so most changes put another value in the place of one. */
size_t LLVMFuzzerCustomMutator(guint8 *data, size_t size, size_t room, unsigned seed)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "1000",
                                          "4294967295",
                                          "4294967296",
                                          "4611686018427387904",
                                          "9223372036854775807",
                                          "1e18"};
    static const char *const texts[] = {"\"\"",       "\"a\"",
                                        "\"/\"",      "\"\\n\\u001b;:%s\"",
                                        "\"native\"", "\"\\u0301\\ud83d\\ude00\"",
                                        "\"marker\""};
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    for (guint changes = g_rand_int_range(dice, 0, 5); size && changes; changes--) {
        const char *at = strchr(text->str + g_rand_int_range(dice, 0, (int)text->len), ':');
        if (!at)
            continue;
        at += 1 + strspn(at + 1, " ");
        const char *value = *at == '['   ? "[]"
                            : *at == '"' ? texts[g_rand_int(dice) % G_N_ELEMENTS(texts)]
                                         : numbers[g_rand_int(dice) % G_N_ELEMENTS(numbers)];
        EsSpan rest = {text->str, at, text->str + text->len}, old;
        if (*at == '{' || !es_span_take(&rest, &old, NULL))
            continue;
        gssize start = old.start - text->str;
        g_string_insert(g_string_erase(text, start, old.end - old.start), start, value);
    }
    if (text->len > room || (text->len == size && memcmp(text->str, data, size) == 0))
        return LLVMFuzzerMutate(data, size, room);
    memcpy(data, text->str, text->len);
    return text->len;
}

static EsRecording *load(Input input)
{
    g_auto(EsFd) file = take_file(&input);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_autoptr(GError) error = NULL;
    EsRecording *recording =
        es_recording_load((const char *[]){path, NULL}, es_contents_named, NULL, &error);
    g_assert_true(!recording != !error);
    return recording;
}

static char *save(const EsRecording *recording)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    es_recording_save(recording, out);
    fclose(out);
    return text;
}

static void compare_with_half(const EsRecording *recording, guint choices)
{
    g_autoptr(EsRecording) half = es_recording_new_like(recording);
    g_random_set_seed(choices);
    for (guint i = 0; i < recording->tables->len; i++)
        es_recording_add_rows(half, recording->tables->pdata[i], 0.5, 3);
    EsDiffConfig config = {choices & 1 ? NULL : (const char *[]){"*", NULL},
                           (const char *[]){"/", NULL}, (choices & 2) != 0};
    g_autoptr(EsRecording) diff =
        es_diff(half, recording, &config, &(EsView){.details = choices & 1 ? ES_PATH_LINES : 0});
    export_all(diff, 0);
}

static void compare_latencies(const EsRecording *recording, guint choices)
{
    if (!es_contents_have(recording->contents, es_has_latencies))
        return;
    EsView view = {.weight = es_latencies[choices % 4].about.name};
    g_autoptr(EsRecording) diff =
        es_diff_latencies(recording, recording, &(EsDiffConfig){0}, &view);
    export_all(diff, 0);
}

void fuzz(Input *input)
{
    g_autoptr(EsRecording) recording = load(*input);
    if (!recording)
        return;
    guint choices = evalsnoop_hash(EVALSNOOP_HASH_START, input->at, input->size) >> 32;
    if (choices & 4)
        es_recording_fold_families(recording);
    export_all(recording, choices);
    compare_with_half(recording->parts->len ? recording->parts->pdata[0] : recording, choices);

    g_autofree char *saved = save(recording);
    g_autoptr(EsRecording) again = load((Input){(const guint8 *)saved, strlen(saved)});
    g_assert_nonnull(again);
    g_autofree char *saved_again = save(again);
    g_assert_cmpstr(saved, ==, saved_again);

    EsRecording *part = again->parts->len ? again->parts->pdata[0] : again;
    compare_latencies(part, choices);
    es_recording_fold(part, &(EsView){.own = (choices & 8) != 0});
    if (choices & 16)
        es_recording_narrow(again, (const char *[]){"*a*", NULL});
    export_all(again, choices >> 5);
}
