#include "fuzz.h"

#include <string.h>
#include <sys/mman.h>

#include "cli/formats.h"
#include "export/graph/graph.h"
#include "verbs/profile/profile.h"

enum {
    MOST_OUTPUT_BYTES = 64 << 20, /* from an input of a few thousand */
    MOST_REPEATED_SAMPLES = 1000,
};

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

int LLVMFuzzerInitialize(int *count, char ***words)
{
    if (g_getenv("FUZZ_SEEDS"))
        make_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    fuzz(&(Input){data, size});
    es_sweep();
    return 0;
}

void add_seed(const void *data, gsize size)
{
    static guint count;
    g_autofree char *path = g_strdup_printf("%s/seed%u", g_getenv("FUZZ_SEEDS"), count++);
    g_assert_true(g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

void take_bytes(Input *input, void *into, gsize size)
{
    gsize taken = MIN(size, input->size);
    memset(into, 0, size);
    if (taken)
        memcpy(into, input->at, taken);
    *input = (Input){input->at + taken, input->size - taken};
}

guint take_byte(Input *input)
{
    guint8 byte;
    take_bytes(input, &byte, 1);
    return byte;
}

guint64 take_number(Input *input)
{
    static const guint64 extremes[] = {G_MAXUINT16, G_MAXINT32,          G_MAXUINT32, 1ULL << 62,
                                       G_MAXINT64,  (guint64)G_MININT64, G_MAXUINT64};
    guint64 number = take_byte(input), first = G_MAXUINT8 - G_N_ELEMENTS(extremes);
    if (number == G_MAXUINT8)
        take_bytes(input, &number, sizeof number);
    else if (number >= first)
        number = extremes[number - first];
    return number;
}

Input take_part(Input *input)
{
    const guint8 *end = input->size ? memchr(input->at, 1, input->size) : NULL;
    Input part = {input->at, end ? (gsize)(end - input->at) : input->size};
    *input = end ? (Input){end + 1, input->size - part.size - 1} : (Input){input->at, 0};
    return part;
}

int take_file(Input *input)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    g_assert_true(pwrite(fd, input->at, input->size, 0) == (gssize)input->size);
    return fd;
}

/* Adds the view options of the recording's verb, and of its parts' verbs, to `configs`. */
static void choose_view(const EsRecording *recording, guint choices, GHashTable *configs)
{
    for (guint i = 0; i < recording->parts->len; i++)
        choose_view(recording->parts->pdata[i], choices, configs);
    const EsVerb *verb = es_verb_named(recording->contents->verb);
    if (!verb)
        return;
    void *config = g_malloc0(verb->config_size);
    for (const EsOption *option = verb->options[0]; option->name; option++) {
        guint ways = option->choices ? g_strv_length((char **)option->choices) : 2;
        if (option->choices || choices % ways)
            g_assert_true(es_option_set(
                option, config, option->choices ? option->choices[choices % ways] : "", NULL));
        choices /= ways;
    }
    g_hash_table_insert(configs, (gpointer)recording->contents, config);
}

static ssize_t count_output(void *total, const char *data, size_t size)
{
    g_assert_cmpuint(*(gsize *)total += size, <, MOST_OUTPUT_BYTES);
    return (ssize_t)size;
}

/* vmprof repeats each sample, up to a limit of its own that would take too long here. */
static gboolean takes_long(const EsRecording *recording, const EsFormat *format)
{
    return strcmp(format->name, "vmprof") == 0 &&
           es_table_total(es_recording_table(recording, &es_samples_schema), ES_PROFILE_SAMPLES) >
               MOST_REPEATED_SAMPLES;
}

/* `only` names a format, or is NULL for all. Returns how many were written. */
static guint export(const EsRecording *recording, guint choices, const char *only)
{
    g_autoptr(GHashTable) configs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    choose_view(recording, choices, configs);
    static const char *const keys[] = {NULL, "self", "p99", "function", "start", "bytes", "line"};
    gboolean has_callers = es_contents_have(recording->contents, es_has_callers);
    EsView general = {.limit = 20,
                      .configs = configs,
                      .sort = keys[choices % G_N_ELEMENTS(keys)],
                      .tree = has_callers && choices % 5 == 1,
                      .callers = has_callers && choices % 5 == 2};
    EsView view = es_view_for(&general, recording);
    guint written = 0;
    for (const EsFormat *const *each = es_formats; *each; each++) {
        const EsFormat *format = view.format = *each;
        if ((only && strcmp(format->name, only) != 0) ||
            !es_format_suits(format, recording->contents) ||
            (format->check && !format->check(recording, NULL)) || takes_long(recording, format))
            continue;
        gsize total = 0;
        FILE *out = fopencookie(&total, "w", (cookie_io_functions_t){.write = count_output});
        format->write(recording, &view, out);
        fclose(out);
        written++;
    }
    return written;
}

void export_all(const EsRecording *recording, guint choices)
{
    g_assert_cmpuint(export(recording, choices, NULL), >=, recording->parts->len ? 3 : 4);
}

void export_as(const EsRecording *recording, const char *format)
{
    g_assert_cmpuint(export(recording, 0, format), ==, 1);
}
