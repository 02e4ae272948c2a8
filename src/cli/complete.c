#include "cli/complete.h"

#include <string.h>

static void offer(const char *typed, const char *start, const char *rest, const char *meaning)
{
    g_autofree char *word = g_strconcat(start, rest, NULL);
    if (g_str_has_prefix(word, typed))
        printf("%s%s%s\n", word, meaning ? "\t" : "", meaning ? meaning : "");
}

static void offer_commands(const GArray *commands, const char *typed)
{
    puts("words");
    for (guint i = 0; i < commands->len; i++) {
        const EsCommand *command = &g_array_index(commands, EsCommand, i);
        offer(typed, "", command->name, command->summary);
    }
    if (*typed == '-') {
        offer(typed, "--", "help", "list the verbs");
        offer(typed, "--", "version", "give the release");
        offer(typed, "--", "licenses", "give the terms of use");
    }
}

static void offer_options(const GPtrArray *options, const char *typed)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    puts("words");
    for (guint i = 0; i < options->len; i++) {
        const EsOption *option = options->pdata[i];
        if (g_hash_table_add(seen, (char *)option->name))
            offer(typed, "--", option->name, option->help);
    }
    offer(typed, "--", "help", "show the options, with examples");
}

/* An option that is checked later, as --format is, has its choices only in its help: a list such as
 * "a, b or c" that is all of it or follows a colon, before any remark in brackets. */
static GStrv choices_of(const EsOption *option)
{
    if (option->choices)
        return g_strdupv((char **)option->choices);
    g_auto(GStrv) parts = g_regex_split_simple(
        "(?:^|: )([a-z][\\w-]*(?:(?:, | or )[a-z][\\w-]*)+)(?: \\(|$)", option->help, 0, 0);
    return g_regex_split_simple(", | or ", parts[0] && parts[1] ? parts[1] : "", 0, 0);
}

static const char *kind_of_value(const EsOption *option)
{
    static const char *const paths[] = {"FILE", "FOLDER", "PATH", NULL};
    if (g_strv_contains(paths, option->value_name))
        return "files";
    return strcmp(option->value_name, "PID") == 0 ? "pids" : "words";
}

/* Several verbs may declare the option, each with its own choices. `start` goes before each. */
static void offer_values(const GPtrArray *options, const EsOption *option, const char *start,
                         const char *typed)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    puts(kind_of_value(option));
    for (guint i = 0; i < options->len; i++) {
        const EsOption *declared = options->pdata[i];
        if (strcmp(declared->name, option->name) != 0)
            continue;
        g_auto(GStrv) choices = choices_of(declared);
        for (char **choice = choices; *choice; choice++)
            if (g_hash_table_add(seen, g_strdup(*choice)))
                offer(typed, start, *choice, NULL);
    }
}

/* The option that is spelt so, if it takes a value. */
static const EsOption *awaiting_value(const GPtrArray *options, const char *word)
{
    for (guint i = 0; i < options->len; i++) {
        const EsOption *option = options->pdata[i];
        const char letter[] = {'-', option->letter, '\0'};
        if ((g_str_has_prefix(word, "--") && strcmp(word + 2, option->name) == 0) ||
            (option->letter && strcmp(word, letter) == 0))
            return option->type == ES_OPTION_FLAG ? NULL : option;
    }
    return NULL;
}

static void complete_command(const EsCommand *command, const char *previous, const char *typed)
{
    g_autoptr(EsParser) parser = es_parser_new(command->name, (char *const[]){NULL});
    g_autofree void *values = g_malloc0(command->size);
    command->bind(command, parser, values);
    g_autoptr(GPtrArray) options = es_parser_options(parser);

    g_autofree char *name = g_strndup(typed, strcspn(typed, "="));
    g_autofree char *start = g_strconcat(name, "=", NULL);
    const EsOption *before = awaiting_value(options, previous);
    const EsOption *joined = strchr(typed, '=') ? awaiting_value(options, name) : NULL;
    if (before)
        offer_values(options, before, "", typed);
    else if (joined)
        offer_values(options, joined, start, typed);
    else if (*typed == '-')
        offer_options(options, typed);
    else
        puts(strcmp(command->operands, "PYTHON") == 0 ? "programs" : "files");
    if (command->clear)
        command->clear(values);
}

void es_complete(const GArray *commands, char *const *words)
{
    guint count = g_strv_length((char **)words);
    if (count <= 1 || (count == 2 && strcmp(words[0], "help") == 0)) {
        offer_commands(commands, count ? words[count - 1] : "");
        return;
    }
    for (guint i = 1; i < count - 1; i++) {
        if (strcmp(words[i], "--") == 0) {
            puts(i == count - 2 ? "programs" : "files");
            return;
        }
    }
    for (guint i = 0; i < commands->len; i++) {
        const EsCommand *command = &g_array_index(commands, EsCommand, i);
        if (strcmp(command->name, words[0]) == 0) {
            complete_command(command, words[count - 2], words[count - 1]);
            return;
        }
    }
    puts("words");
}
