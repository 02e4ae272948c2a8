#include "verbs/lines/file_text.h"

#include <string.h>
#include <unistd.h>

#include "base/pool.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    VERSION_DIGITS = 12,
    LONGEST_LINE = 400,
    MAX_BYTES = 4 << 20,
};

GBytes *es_file_text_read(int fd)
{
    g_autofree char *text = fd < 0 ? NULL : g_malloc(MAX_BYTES + 1);
    gssize length = text ? read(fd, text, MAX_BYTES + 1) : -1;
    return length > 0 && length <= MAX_BYTES ? g_bytes_new(text, length) : NULL;
}

const char *es_file_text_version(GBytes *text)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, text);
    return es_intern_for_ever(digest, VERSION_DIGITS);
}

GPtrArray *es_file_text_lines(GBytes *text)
{
    GPtrArray *lines = g_ptr_array_new();
    g_autofree char *whole = g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    const char *line =
        whole && g_str_has_prefix(whole, UTF8_MARK) ? whole + strlen(UTF8_MARK) : whole;
    while (line && *line) {
        gsize length = strcspn(line, "\r\n");
        g_ptr_array_add(lines, (char *)es_intern_for_ever(line, MIN(length, LONGEST_LINE)));
        line += length;
        line += line[0] == '\r' && line[1] == '\n' ? 2 : *line != '\0';
    }
    return lines;
}
