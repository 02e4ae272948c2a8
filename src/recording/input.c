#include "recording/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/units.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    CHUNK = 1 << 20,
    UTF16_MARK = 0xfeff,
};

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gzFile, gzclose, NULL)

static gboolean too_large(GError **error)
{
    return es_fail(error, "record less at a time, or split a file of intervals with `split -l`",
                   "it is larger than the limit of %s", es_show_bytes(ES_MAX_RECORDING_BYTES).text);
}

static gzFile open_input(const char *path, GError **error)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        es_set_error(error, ES_ERROR_FAILED, "check the file's name and permissions", "%s",
                     g_strerror(errno));
        return NULL;
    }
    if (S_ISDIR(status.st_mode))
        es_set_error(error, ES_ERROR_FAILED, "name the recordings in it", "it is a folder");
    else if ((guint64)status.st_size > ES_MAX_RECORDING_BYTES)
        too_large(error);
    else
        return gzdopen(fd, "rb");
    close(fd);
    return NULL;
}

static gboolean is_utf16(const GString *text)
{
    return g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff");
}

/* Judges the first chunk, so that a huge or endless foreign file is not read to its end. */
static gboolean may_be_json(const GString *text)
{
    gsize start = g_str_has_prefix(text->str, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    start += strspn(text->str + start, " \t\r\n");
    return is_utf16(text) || start == text->len || text->str[start] == '{';
}

static gboolean read_all(gzFile file, GString *text, GError **error)
{
    for (int got = CHUNK; got > 0;) {
        gsize held = text->len;
        got = gzread(file, g_string_set_size(text, held + CHUNK)->str + held, CHUNK);
        g_string_truncate(text, held + MAX(got, 0));
        if (!held && !may_be_json(text))
            return es_fail(error, ES_RECORDING_HINT, "it is not an evalsnoop recording");
        if (text->len > ES_MAX_RECORDING_BYTES)
            return too_large(error);
    }
    int code, system_code = errno;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return es_fail(error, NULL, "%s", g_strerror(system_code));
    return code == Z_OK || es_fail(error, "copy or record it again", "its compressed data is %s",
                                   code == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* iconv() would need a plug-in of the C library, which not every host has. This changes `text`. */
static char *from_utf16(GString *text, glong *size)
{
    gunichar2 *units = (gunichar2 *)text->str;
    glong count = (glong)(text->len / sizeof *units), used = 0;
    if (units[0] != UTF16_MARK)
        for (glong i = 0; i < count; i++)
            units[i] = GUINT16_SWAP_LE_BE(units[i]);
    g_autofree char *utf8 = g_utf16_to_utf8(units + 1, count - 1, &used, size, NULL);
    return (used + 1) * sizeof *units == text->len ? g_steal_pointer(&utf8) : NULL;
}

/* Windows PowerShell writes UTF-16 when output is redirected. */
static gboolean recode(GString *text, GError **error)
{
    if (g_str_has_prefix(text->str, UTF8_MARK))
        g_string_erase(text, 0, strlen(UTF8_MARK));
    if (!is_utf16(text))
        return TRUE;
    glong size;
    g_autofree char *utf8 = from_utf16(text, &size);
    if (!utf8)
        return es_fail(error, "save it as UTF-8", "it is not valid UTF-16");
    g_string_append_len(g_string_truncate(text, 0), utf8, size);
    return TRUE;
}

GString *es_input_read(const char *path, GError **error)
{
    g_auto(gzFile) file = open_input(path, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!file || !read_all(file, text, error) || !recode(text, error))
        return NULL;
    return g_steal_pointer(&text);
}
