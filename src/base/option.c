#include "base/option.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#define FIELD(Type) G_STRUCT_MEMBER(Type, values, option->offset)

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

gboolean es_option_set(const EsOption *option, void *values, const char *text, GError **error)
{
    if (option->type == ES_OPTION_FLAG)
        return FIELD(gboolean) = TRUE;
    if (option->type == ES_OPTION_NUMBER)
        return check_number(option, text, &FIELD(guint64), error);
    if (option->type == ES_OPTION_DURATION || option->type == ES_OPTION_SIZE)
        return check_quantity(option, text, &FIELD(guint64), error);
    if (!check_text(option, text, error))
        return FALSE;
    if (option->type == ES_OPTION_TEXT)
        FIELD(const char *) = text;
    return !option->parse || option->parse(text, values, error);
}

void es_options_set_defaults(const EsOption *group, void *values)
{
    for (const EsOption *option = group; option->name; option++)
        if (option->fallback)
            es_option_set(option, values, option->fallback, NULL);
}

static json_t *text_json(const char *text)
{
    g_autofree char *valid = es_text_valid(text, strlen(text));
    return json_string(valid);
}

/* NULL if the option has no value. */
static json_t *value_json(const EsOption *option, const void *values)
{
    if (option->type == ES_OPTION_FLAG)
        return FIELD(gboolean) ? json_true() : NULL;
    if (option->type == ES_OPTION_TEXT)
        return FIELD(const char *) ? text_json(FIELD(const char *)) : NULL;
    if (option->type != ES_OPTION_LIST)
        return FIELD(guint64) ? json_integer((json_int_t)FIELD(guint64)) : NULL;
    json_t *list = FIELD(EsTexts) ? json_array() : NULL;
    for (EsTexts text = FIELD(EsTexts); text && *text; text++)
        json_array_append_new(list, text_json(*text));
    return list;
}

void es_options_describe(const EsOption *group, const void *values, json_t *settings)
{
    for (const EsOption *option = group; option->name; option++)
        if (!option->is_unsaved)
            json_object_set_new(settings, option->name, value_json(option, values));
}
