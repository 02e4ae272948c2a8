#include "fuzz.h"

#include <string.h>
#include <sys/mman.h>

#include "export/diff/diff.h"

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

int take_file(Input *input)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    g_assert_true(pwrite(fd, input->at, input->size, 0) == (gssize)input->size);
    return fd;
}

EsOptions *options_of(const EsVerb *verb, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    EsOptions *options = es_verb_parse(verb, (char *const *)words, &error);
    g_assert_no_error(error);
    return options;
}

static EsOptions *choose_view(const EsVerb *verb, const char *format, guint choices)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(8, g_free, TRUE);
    g_ptr_array_add(words, g_strconcat("--format=", format, NULL));
    for (const EsOption *option = verb->view_options; option && option->name; option++) {
        guint ways = option->choices ? g_strv_length((char **)option->choices) : 2;
        if (option->choices)
            g_ptr_array_add(
                words, g_strdup_printf("--%s=%s", option->name, option->choices[choices % ways]));
        else if (option->type == ES_OPTION_FLAG && choices % ways)
            g_ptr_array_add(words, g_strconcat("--", option->name, NULL));
        choices /= ways;
    }
    return es_verb_parse(verb, (char *const *)words->pdata, NULL);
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
           es_table_total(es_recording_table(recording, &es_stacks_schema), ES_STACK_SAMPLES) >
               MOST_REPEATED_SAMPLES;
}

void export_all(const EsRecording *recording, const EsVerb *verb, guint choices)
{
    /* The help of --format names them all. */
    g_auto(GStrv) names = g_strsplit_set(es_output_options[1].help, ", (", 0);
    guint written = 0;
    for (char **name = names; !g_str_has_prefix(*name, "default"); name++) {
        g_autoptr(EsOptions) options = **name ? choose_view(verb, *name, choices) : NULL;
        const EsFormat *format = options ? es_format_choose(options, verb->name, NULL) : NULL;
        if (!format || (format->check && !format->check(recording, NULL)) ||
            takes_long(recording, format))
            continue;
        gsize total = 0;
        FILE *out = fopencookie(&total, "w", (cookie_io_functions_t){.write = count_output});
        format->write(recording, &(EsView){options, verb->print ? verb->print : es_print_diff},
                      out);
        fclose(out);
        written++;
    }
    g_assert_cmpuint(written, >=, 4);
}
