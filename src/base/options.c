/* getopt_long() is not used because it accepts abbreviations: a script that relied on one would
 * break as soon as a later release added an option with the same beginning. */
#include "base/options.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

typedef struct {
    gboolean given;
    guint64 number;
    GPtrArray *texts;
} Value;

struct EsOptions {
    GPtrArray *declared;
    GHashTable *values; /* name -> Value */
    GPtrArray *operands;
    char **command;
};

static char *const no_words[] = {NULL};

static void value_free(gpointer data)
{
    Value *value = data;
    g_ptr_array_unref(value->texts);
    g_free(value);
}

static gboolean check_number(const EsOption *option, const char *text, guint64 *number,
                             GError **error)
{
    if (g_ascii_string_to_unsigned(text, 10, option->min, option->max, number, NULL))
        return TRUE;
    g_autofree char *hint =
        g_strdup_printf("give a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT,
                        option->min, option->max);
    return es_misuse(error, hint, "--%s cannot be '%s'", option->name, text);
}

static gboolean check_quantity(const EsOption *option, const char *text, guint64 *number,
                               GError **error)
{
    gboolean is_time = option->type == ES_OPTION_DURATION;
    if (!(is_time ? es_parse_duration : es_parse_size)(text, number))
        return es_misuse(error,
                         is_time ? "write a time such as 10, 10s, 500ms or 2m"
                                 : "write a size such as 4096, 512K or 1M",
                         "--%s cannot be '%s'", option->name, text);
    if (*number >= option->min)
        return TRUE;
    g_autofree char *hint = g_strdup_printf(
        "give at least %s", (is_time ? es_show_duration : es_show_bytes)(option->min).text);
    return es_misuse(error, hint, "--%s %s is too small", option->name, text);
}

static gboolean check_text(const EsOption *option, const char *text, GError **error)
{
    if (!*text)
        return es_misuse(error, "give it a value, or leave it out", "--%s is empty", option->name);
    if (!option->choices || g_strv_contains(option->choices, text))
        return TRUE;
    g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
    g_autofree char *hint = g_strconcat("choose one of: ", choices, NULL);
    return es_misuse(error, hint, "--%s cannot be '%s'", option->name, text);
}

static gboolean store(Value *value, const EsOption *option, const char *text, GError **error)
{
    if (option->type != ES_OPTION_LIST)
        g_ptr_array_set_size(value->texts, 0);
    g_ptr_array_add(value->texts, g_strdup(text));
    switch (option->type) {
    case ES_OPTION_NUMBER:
        return check_number(option, text, &value->number, error);
    case ES_OPTION_DURATION:
    case ES_OPTION_SIZE:
        return check_quantity(option, text, &value->number, error);
    default:
        return check_text(option, text, error);
    }
}

static void declare(EsOptions *options, const EsOption *option)
{
    if (g_hash_table_contains(options->values, option->name))
        return;
    Value *value = g_new0(Value, 1);
    value->texts = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    if (option->fallback)
        store(value, option, option->fallback, NULL);
    g_hash_table_insert(options->values, (char *)option->name, value);
    g_ptr_array_add(options->declared, (EsOption *)option);
}

/* Finds the option that `word` names. A value written inside the word goes to `attached`. */
static const EsOption *find_option(const EsOptions *options, const char *word,
                                   const char **attached)
{
    for (guint i = 0; i < options->declared->len; i++) {
        const EsOption *option = options->declared->pdata[i];
        if (word[1] == option->letter && (!word[2] || option->type != ES_OPTION_FLAG)) {
            *attached = word[2] ? word + 2 : NULL;
            return option;
        }
        if (word[1] != '-' || !g_str_has_prefix(word + 2, option->name))
            continue;
        const char *rest = word + 2 + strlen(option->name);
        if (*rest == '=' || !*rest) {
            *attached = *rest ? rest + 1 : NULL;
            return option;
        }
    }
    return NULL;
}

static gboolean refuse_unknown(const EsOptions *options, const char *verb, const char *word,
                               GError **error)
{
    g_autofree const char **names = g_new0(const char *, options->declared->len + 1);
    for (guint i = 0; i < options->declared->len; i++)
        names[i] = ((const EsOption *)options->declared->pdata[i])->name;
    const char *start = word + strspn(word, "-");
    g_autofree char *bare = g_strndup(start, strcspn(start, "="));
    const char *nearest = strlen(bare) > 1 ? es_text_nearest(bare, names) : NULL;
    g_autofree char *hint =
        nearest ? g_strdup_printf("did you mean --%s?", nearest)
                : g_strdup_printf("`evalsnoop %s --help` lists the options; a command to launch "
                                  "goes after --",
                                  verb);
    return es_misuse(error, hint, "%s has no option %s", verb, word);
}

/* Takes the option at `*cursor`, and moves the cursor on to its value if that is the next word. */
static gboolean take_option(EsOptions *options, const char *verb, char *const **cursor,
                            GError **error)
{
    const char *text = NULL;
    const EsOption *option = find_option(options, **cursor, &text);
    if (!option)
        return refuse_unknown(options, verb, **cursor, error);
    Value *value = g_hash_table_lookup(options->values, option->name);
    gboolean repeated = value->given;
    value->given = TRUE;
    if (option->type == ES_OPTION_FLAG)
        return !text ||
               es_misuse(error, "leave the value out", "--%s takes no value", option->name);
    if (repeated && option->type != ES_OPTION_LIST)
        return es_misuse(error, "give it once", "--%s is given twice", option->name);
    if (!text && (*cursor)[1] && strcmp((*cursor)[1], "--") != 0)
        text = *++*cursor;
    if (text)
        return store(value, option, text, error);
    g_autofree char *hint = g_strdup_printf("write --%s %s", option->name, option->value_name);
    return es_misuse(error, hint, "--%s needs a value", option->name);
}

EsOptions *es_options_parse(const char *verb, const EsOption *const *groups, char *const *arguments,
                            GError **error)
{
    g_autoptr(EsOptions) options = g_new0(EsOptions, 1);
    options->declared = g_ptr_array_new();
    options->values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, value_free);
    options->operands = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (; *groups; groups++)
        for (const EsOption *option = *groups; option->name; option++)
            declare(options, option);

    for (; *arguments && !options->command; arguments++) {
        const char *word = *arguments;
        if (strcmp(word, "--") == 0)
            options->command = g_strdupv((char **)arguments + 1);
        else if (word[0] != '-' || !word[1])
            g_ptr_array_add(options->operands, g_strdup(word));
        else if (!take_option(options, verb, &arguments, error))
            return NULL;
    }
    return g_steal_pointer(&options);
}

void es_options_free(EsOptions *options)
{
    g_ptr_array_unref(options->declared);
    g_hash_table_unref(options->values);
    g_ptr_array_unref(options->operands);
    g_strfreev(options->command);
    g_free(options);
}

gboolean es_options_given(const EsOptions *options, const char *name)
{
    const Value *value = g_hash_table_lookup(options->values, name);
    return value && value->given;
}

guint64 es_options_number(const EsOptions *options, const char *name)
{
    const Value *value = g_hash_table_lookup(options->values, name);
    return value ? value->number : 0;
}

char *const *es_options_list(const EsOptions *options, const char *name)
{
    const Value *value = g_hash_table_lookup(options->values, name);
    return value && value->texts->len ? (char *const *)value->texts->pdata : no_words;
}

const char *es_options_text(const EsOptions *options, const char *name)
{
    return es_options_list(options, name)[0];
}

const GPtrArray *es_options_declared(const EsOptions *options)
{
    return options->declared;
}

void es_options_repeat(const EsOptions *options, const EsOption *option, GStrvBuilder *words)
{
    g_autofree char *flag = g_strconcat("--", option->name, NULL);
    if (option->type == ES_OPTION_FLAG && es_options_given(options, option->name))
        g_strv_builder_add(words, flag);
    for (char *const *text = es_options_list(options, option->name); *text; text++) {
        g_autofree char *word = g_strconcat(flag, "=", *text, NULL);
        g_strv_builder_add(words, word);
    }
}

char *const *es_options_operands(const EsOptions *options)
{
    return options->operands->len ? (char *const *)options->operands->pdata : no_words;
}

char *const *es_options_command(const EsOptions *options)
{
    return options->command ? options->command : no_words;
}
