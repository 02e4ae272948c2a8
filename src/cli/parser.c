#include "cli/parser.h"

#include <getopt.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum {
    OPERAND = 1,          /* what getopt_long() returns for a word that is no option */
    FIRST_NAME = 256,     /* and for a long option: this, plus the index of its Name */
    MOST_VERBS_NAMED = 5, /* in the help of an option */
};

typedef struct {
    const EsOption *option;
    void *values;     /* NULL if the option is only allowed */
    const char *verb; /* that it is allowed for */
} Binding;

/* One option as the user sees it. */
typedef struct {
    const EsOption *option; /* its first declaration */
    GArray *bindings;
    GPtrArray *texts; /* that it was given */
} Name;

struct EsParser {
    const char *command;
    char *const *words;
    guint word_count; /* before any "--" */
    GArray *names;
    GPtrArray *operands;
};

static void name_clear(gpointer name)
{
    g_array_unref(((Name *)name)->bindings);
    g_ptr_array_unref(((Name *)name)->texts);
}

EsParser *es_parser_new(const char *command, char *const *words)
{
    EsParser *parser = g_new(EsParser, 1);
    *parser = (EsParser){command, words, 0, g_array_sized_new(FALSE, FALSE, sizeof(Name), 1),
                         g_ptr_array_new_null_terminated(1, NULL, TRUE)};
    g_array_set_clear_func(parser->names, name_clear);
    while (words[parser->word_count] && strcmp(words[parser->word_count], "--") != 0)
        parser->word_count++;
    return parser;
}

void es_parser_free(EsParser *parser)
{
    g_array_unref(parser->names);
    g_ptr_array_unref(parser->operands);
    g_free(parser);
}

#define FOR_EACH_NAME(name, parser)                  \
    for (Name *name = (Name *)(parser)->names->data; \
         name < (Name *)(parser)->names->data + (parser)->names->len; name++)

static const Binding *binding_at(const Name *name, guint index)
{
    return &g_array_index(name->bindings, Binding, index);
}

static Name *name_for(EsParser *parser, const EsOption *option)
{
    FOR_EACH_NAME (name, parser)
        if (strcmp(name->option->name, option->name) == 0)
            return name;
    Name name = {option, g_array_new(FALSE, FALSE, sizeof(Binding)),
                 g_ptr_array_new_null_terminated(1, NULL, TRUE)};
    g_array_append_val(parser->names, name);
    return &g_array_index(parser->names, Name, parser->names->len - 1);
}

/* How many structs the name is bound to: those that are `values`, or with NULL any. */
static guint count_bound(const Name *name, const void *values)
{
    guint count = 0;
    for (guint i = 0; i < name->bindings->len; i++)
        count +=
            values ? binding_at(name, i)->values == values : binding_at(name, i)->values != NULL;
    return count;
}

void es_parser_bind(EsParser *parser, const EsOption *group, void *values)
{
    es_options_set_defaults(group, values);
    for (const EsOption *option = group; option->name; option++)
        if (!count_bound(name_for(parser, option), values))
            g_array_append_vals(name_for(parser, option)->bindings, &(Binding){option, values}, 1);
}

void es_parser_allow(EsParser *parser, const EsOption *group, const char *verb)
{
    for (const EsOption *option = group; option->name; option++) {
        const Name *name = name_for(parser, option);
        guint count = name->bindings->len;
        if (!count || binding_at(name, count - 1)->verb != verb)
            g_array_append_vals(name->bindings, &(Binding){option, NULL, verb}, 1);
    }
}

/* Reading the words */

static gboolean refuse_unknown(const EsParser *parser, const char *word, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(parser->names->len, NULL, TRUE);
    FOR_EACH_NAME (name, parser)
        g_ptr_array_add(known, (char *)name->option->name);
    const char *start = word + strspn(word, "-");
    g_autofree char *bare = g_strndup(start, strcspn(start, "="));
    const char *nearest = strlen(bare) > 1 ? es_text_nearest(bare, (EsTexts)known->pdata) : NULL;
    g_autofree char *hint =
        nearest ? g_strdup_printf("did you mean --%s?", nearest)
                : g_strdup_printf("`evalsnoop %s --help` lists the options; a command to launch "
                                  "goes after --",
                                  parser->command);
    return es_misuse(error, hint, "%s has no option %s", parser->command, word);
}

/* getopt_long() takes abbreviations, but a script that relied on one would break as soon as a later
 * release added an option with the same beginning. */
static gboolean spells(const char *word, const EsOption *option)
{
    if (word[1] != '-')
        return word[1] == option->letter && (option->type != ES_OPTION_FLAG || !word[2]);
    gsize length = strcspn(word + 2, "=");
    return length == strlen(option->name) && strncmp(word + 2, option->name, length) == 0;
}

/* `code` is what getopt_long() made of `word`. */
static gboolean take_option(EsParser *parser, int code, const char *word, GError **error)
{
    Name *name = NULL;
    FOR_EACH_NAME (candidate, parser)
        name = spells(word, candidate->option) ? candidate : name;
    if (!name)
        return refuse_unknown(parser, word, error);
    const EsOption *option = name->option;
    if (code == '?')
        return es_misuse(error, "leave the value out", "--%s takes no value", option->name);
    if (name->texts->len && option->type != ES_OPTION_FLAG && option->type != ES_OPTION_LIST)
        return es_misuse(error, "give it once", "--%s is given twice", option->name);
    if (code == ':') {
        g_autofree char *hint = g_strdup_printf("write --%s %s", option->name, option->value_name);
        return es_misuse(error, hint, "--%s needs a value", option->name);
    }
    g_ptr_array_add(name->texts, optarg ? optarg : "");
    return TRUE;
}

static gboolean read_words(EsParser *parser, GError **error)
{
    g_autoptr(GString) letters = g_string_new("-:"); /* keep the order, and print nothing */
    g_autoptr(GArray) longs = g_array_new(TRUE, TRUE, sizeof(struct option));
    FOR_EACH_NAME (name, parser) {
        gboolean has_value = name->option->type != ES_OPTION_FLAG;
        struct option entry = {name->option->name, has_value, NULL, FIRST_NAME + (int)longs->len};
        g_array_append_val(longs, entry);
        if (name->option->letter)
            g_string_append_printf(letters, "%c%s", name->option->letter, has_value ? ":" : "");
    }
    g_autofree char **argv = g_new0(char *, parser->word_count + 2);
    argv[0] = (char *)parser->command;
    memcpy(argv + 1, parser->words, parser->word_count * sizeof *argv);
    optind = 0;
    for (int at = 1, code; (code = getopt_long((int)parser->word_count + 1, argv, letters->str,
                                               (struct option *)longs->data, NULL)) != -1;
         at = optind) {
        if (code == OPERAND)
            g_ptr_array_add(parser->operands, optarg);
        else if (!take_option(parser, code, argv[at], error))
            return FALSE;
    }
    for (char *const *word = es_parser_command(parser); word && *word; word++)
        g_ptr_array_add(parser->operands, *word);
    return TRUE;
}

/* Storing the values */

static gboolean store(const Binding *binding, const GPtrArray *texts, GError **error)
{
    const EsOption *option = binding->option;
    for (guint i = 0; i < texts->len; i++)
        if (!es_option_set(option, binding->values, texts->pdata[i], error))
            return FALSE;
    if (option->type == ES_OPTION_LIST)
        G_STRUCT_MEMBER(gpointer, binding->values, option->offset) = texts->pdata;
    if (option->given)
        G_STRUCT_MEMBER(gboolean, binding->values, option->given) = TRUE;
    return TRUE;
}

static gboolean store_all(const EsParser *parser, GError **error)
{
    FOR_EACH_NAME (name, parser) {
        g_autoptr(GError) first = NULL;
        gboolean is_taken = FALSE;
        for (guint i = 0; name->texts->len && i < name->bindings->len; i++)
            if (binding_at(name, i)->values)
                is_taken |= store(binding_at(name, i), name->texts, first ? NULL : &first);
        if (first && !is_taken) {
            g_propagate_error(error, g_steal_pointer(&first));
            return FALSE;
        }
    }
    return TRUE;
}

gboolean es_parser_run(EsParser *parser, GError **error)
{
    return read_words(parser, error) && store_all(parser, error);
}

/* The verbs that the option is allowed for, with commas between them. */
static char *verbs_of(const Name *name)
{
    GString *verbs = g_string_new(NULL);
    for (guint i = 0; i < name->bindings->len; i++)
        if (binding_at(name, i)->verb)
            g_string_append_printf(verbs, "%s%s", verbs->len ? ", " : "",
                                   binding_at(name, i)->verb);
    return g_string_free(verbs, FALSE);
}

gboolean es_parser_settle(EsParser *parser, const char *subject, const char *hint, GError **error)
{
    FOR_EACH_NAME (name, parser) {
        if (!name->texts->len || count_bound(name, NULL))
            continue;
        g_autofree char *verbs = verbs_of(name);
        g_autofree char *remedy = g_strdup_printf("it is an option of %s; %s", verbs, hint);
        return es_misuse(error, remedy, "%s has no option --%s", subject, name->option->name);
    }
    return store_all(parser, error);
}

gboolean es_parser_has_set_only(const EsParser *parser, const void *values)
{
    FOR_EACH_NAME (name, parser)
        if (name->texts->len && count_bound(name, values) && count_bound(name, NULL) == 1)
            return TRUE;
    return FALSE;
}

char *const *es_parser_words(const EsParser *parser)
{
    return parser->words;
}

const char *es_parser_name(const EsParser *parser)
{
    return parser->command;
}

EsTexts es_parser_operands(const EsParser *parser)
{
    static const char *const none[] = {NULL};
    return parser->operands->len ? (EsTexts)parser->operands->pdata : none;
}

char *const *es_parser_command(const EsParser *parser)
{
    char *const *rest = parser->words + parser->word_count;
    return rest[0] && rest[1] ? rest + 1 : NULL;
}

GPtrArray *es_parser_options(const EsParser *parser)
{
    GPtrArray *options = g_ptr_array_new();
    FOR_EACH_NAME (name, parser)
        for (guint i = 0; i < name->bindings->len; i++)
            g_ptr_array_add(options, (EsOption *)binding_at(name, i)->option);
    return options;
}

/* Help */

/* Verbs may give one option different choices and defaults, and then neither is shown. */
static gboolean varies(const Name *name)
{
    for (guint i = 0; i < name->bindings->len; i++) {
        const Binding *binding = binding_at(name, i);
        if (binding->verb && g_strcmp0(binding->option->fallback, name->option->fallback) != 0)
            return TRUE;
    }
    return FALSE;
}

void es_parser_print_help(const EsParser *parser, FILE *out)
{
    FOR_EACH_NAME (name, parser) {
        const EsOption *option = name->option;
        g_autoptr(GString) form = g_string_new(NULL);
        if (option->letter)
            g_string_printf(form, "-%c,", option->letter);
        g_string_append_printf(form, "%*s--%s %s", 4 - (int)form->len, "", option->name,
                               option->value_name ? option->value_name : "");
        g_autofree char *verbs = verbs_of(name);
        gboolean is_general = !*verbs || name->bindings->len > MOST_VERBS_NAMED;
        fprintf(out, "  %-24s %s%s%s", form->str, is_general ? "" : verbs, is_general ? "" : ": ",
                option->help);
        if (varies(name)) {
            fputc('\n', out);
            continue;
        }
        for (EsTexts choice = option->choices; choice && *choice; choice++)
            fprintf(out, "%s %s", choice == option->choices ? ":" : ",", *choice);
        if (option->fallback)
            fprintf(out, " (default: %s)", option->fallback);
        fputc('\n', out);
    }
}
