#include "base/shell.h"

#include <string.h>

#include "base/text.h"

/* Only the form $'...' can spell any byte in printable characters. */
static GString *add_escaped(GString *command, const char *word)
{
    g_string_append(command, "$'");
    for (; *word; word++)
        if (g_ascii_isprint(*word) && !strchr("'\\", *word))
            g_string_append_c(command, *word);
        else
            g_string_append_printf(command, "\\%03o", (guchar)*word);
    return g_string_append_c(command, '\'');
}

GString *es_shell_add_word(GString *command, const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    g_autofree char *printable = es_text_printable(word), *quoted = g_shell_quote(word);
    g_string_append(command, command->len ? " " : "");
    if (strcmp(printable, word) != 0)
        return add_escaped(command, word);
    return g_string_append(command, *word && !word[strspn(word, plain)] ? word : quoted);
}
