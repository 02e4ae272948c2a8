/* Turns the words of a command line into the fields of the structs that options are bound to. */
#pragma once

#include <stdio.h>

#include "base/option.h"

typedef struct EsParser EsParser;

/* `command` is for messages. `words` are those after it, NULL-terminated, and must outlive all the
 * values that are parsed; so must the parser, which owns the lists. */
EsParser *es_parser_new(const char *command, char *const *words);
void es_parser_free(EsParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EsParser, es_parser_free)

/* Binds a group of options to a struct, and gives that the defaults. An option that is bound to
 * several structs sets all of them, and is wrong only if none takes the value. If one struct has a
 * name in two groups, the first counts. */
void es_parser_bind(EsParser *parser, const EsOption *group, void *values);

/* Accepts the options of a verb that may turn out to be involved, and stores nothing. */
void es_parser_allow(EsParser *parser, const EsOption *group, const char *verb);

gboolean es_parser_run(EsParser *parser, GError **error);

/* Once the verbs are known and their options are bound: stores the values for those too. An option
 * that is still only allowed is refused as one that `subject` lacks, with `hint` as the remedy. */
gboolean es_parser_settle(EsParser *parser, const char *subject, const char *hint, GError **error);

/* Whether an option that is bound to this struct, and to no other, was given. */
gboolean es_parser_has_set_only(const EsParser *parser, const void *values);

const char *es_parser_name(const EsParser *parser);
char *const *es_parser_words(const EsParser *parser);

/* The words that are not options, and then those after "--". NULL-terminated. */
EsTexts es_parser_operands(const EsParser *parser);

/* The words after "--", or NULL if there are none. */
char *const *es_parser_command(const EsParser *parser);

/* The EsOption of each binding, so a name comes once for each verb that declares it. */
GPtrArray *es_parser_options(const EsParser *parser);

/* One line for each option. */
void es_parser_print_help(const EsParser *parser, FILE *out);
