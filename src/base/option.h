/* An option is declared as data: how it is written, and which field of a struct gets its value.
 * cli/parser.h fills those structs from the command line, and all other code reads their fields. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef enum {
    ES_OPTION_FLAG,
    ES_OPTION_NUMBER,   /* a whole number from `min` to `max` */
    ES_OPTION_DURATION, /* in nanoseconds; at least `min` */
    ES_OPTION_SIZE,     /* in bytes; at least `min` */
    ES_OPTION_TEXT,     /* one of `choices`, if there are any */
    ES_OPTION_LIST,     /* text, repeatable */
} EsOptionType;

/* The value of a repeatable option: NULL-terminated, or NULL if it was not given. */
typedef const char *const *EsTexts;

/* A group of options is an array of these, ended by one with no name. */
typedef struct {
    const char *name;
    char letter;
    EsOptionType type;
    gsize offset; /* of its field */
    const char *value_name;
    const char *help;
    const char *fallback; /* the default, as a user would write it */
    guint64 min, max;
    EsTexts choices;
    gsize given; /* optional: the offset of a flag that is set if the user gives the option */
    /* Optional, for text with a syntax of its own: checks it, and sets further fields. */
    gboolean (*parse)(const char *text, void *values, GError **error);
    gboolean is_unsaved; /* it is left out of a recording's settings */
} EsOption;

/* Each of these gives the `type` and the `offset`, and does not compile for a field of the wrong
 * type. */
// clang-format off
#define ES_OFFSET(Values, field, Type) _Generic(((Values *)0)->field, Type: offsetof(Values, field))
#define ES_FLAG(Values, field) ES_OPTION_FLAG, ES_OFFSET(Values, field, gboolean)
#define ES_NUMBER(Values, field) ES_OPTION_NUMBER, ES_OFFSET(Values, field, guint64)
#define ES_DURATION(Values, field) ES_OPTION_DURATION, ES_OFFSET(Values, field, guint64)
#define ES_SIZE(Values, field) ES_OPTION_SIZE, ES_OFFSET(Values, field, guint64)
#define ES_TEXT(Values, field) ES_OPTION_TEXT, ES_OFFSET(Values, field, const char *)
#define ES_LIST(Values, field) ES_OPTION_LIST, ES_OFFSET(Values, field, EsTexts)
// clang-format on

/* Checks `text` and stores its value, which for text is that very pointer. An item of a list is
 * only checked. */
gboolean es_option_set(const EsOption *option, void *values, const char *text, GError **error);

void es_options_set_defaults(const EsOption *group, void *values);

/* Adds each option that has a value to the JSON object `settings`, under its name. */
void es_options_describe(const EsOption *group, const void *values, json_t *settings);
