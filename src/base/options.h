/* Command-line options: declared as data, checked when parsed, read by name afterwards. */
#pragma once

#include <glib.h>

typedef enum {
    ES_OPTION_FLAG,
    ES_OPTION_NUMBER,   /* a whole number from `min` to `max` */
    ES_OPTION_DURATION, /* in nanoseconds; at least `min` */
    ES_OPTION_SIZE,     /* in bytes; at least `min` */
    ES_OPTION_TEXT,     /* one of `choices`, if there are any */
    ES_OPTION_LIST,     /* text, repeatable */
} EsOptionType;

/* A group of options is an array of these, ended by one with no name. */
typedef struct {
    const char *name;
    char letter;
    EsOptionType type;
    const char *value_name;
    const char *help;
    const char *fallback; /* the default, as a user would write it */
    guint64 min, max;
    const char *const *choices;
} EsOption;

typedef struct EsOptions EsOptions;

/* Parses the NULL-terminated `arguments` against the NULL-terminated `groups`. `verb` is for
 * messages. Where two groups declare one name, the first counts. */
EsOptions *es_options_parse(const char *verb, const EsOption *const *groups, char *const *arguments,
                            GError **error);
void es_options_free(EsOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsOptions, es_options_free)

/* An option that is absent and has no default, or is not declared, reads as 0, NULL or empty. */
gboolean es_options_given(const EsOptions *options, const char *name);
guint64 es_options_number(const EsOptions *options, const char *name);
const char *es_options_text(const EsOptions *options, const char *name);
char *const *es_options_list(const EsOptions *options, const char *name);

/* The declarations (const EsOption *) in order. */
const GPtrArray *es_options_declared(const EsOptions *options);

/* Adds to `words` those that would give `option`, as another verb may declare it, the value that it
 * has in `options`. */
void es_options_repeat(const EsOptions *options, const EsOption *option, GStrvBuilder *words);

/* The words that are not options, and the words after "--". Both are NULL-terminated. */
char *const *es_options_operands(const EsOptions *options);
char *const *es_options_command(const EsOptions *options);
