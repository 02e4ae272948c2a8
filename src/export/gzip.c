#include "export/gzip.h"

#include <glib.h>
#include <zlib.h>

enum {
    LEVEL = 3, /* higher levels cost much time on stacks and gain little */
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    CHUNK = 1 << 16,
};

typedef struct {
    z_stream stream;
    FILE *out;
} Gzip;

static void drain(Gzip *gzip, int flush)
{
    Bytef chunk[CHUNK];
    do {
        gzip->stream.next_out = chunk;
        gzip->stream.avail_out = sizeof chunk;
        deflate(&gzip->stream, flush);
        fwrite(chunk, 1, sizeof chunk - gzip->stream.avail_out, gzip->out);
    } while (!gzip->stream.avail_out);
    gzip->stream.next_out = NULL;
}

static ssize_t on_write(void *cookie, const char *bytes, size_t size)
{
    Gzip *gzip = cookie;
    gzip->stream.next_in = (Bytef *)bytes;
    gzip->stream.avail_in = (uInt)size;
    drain(gzip, Z_NO_FLUSH);
    return (ssize_t)size;
}

static int on_close(void *cookie)
{
    g_autofree Gzip *gzip = cookie;
    drain(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    return 0;
}

FILE *es_gzip_open(FILE *out)
{
    Gzip *gzip = g_new0(Gzip, 1);
    gzip->out = out;
    FILE *file = fopencookie(gzip, "w", (cookie_io_functions_t){NULL, on_write, NULL, on_close});
    if (!file || deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory"); /* as GLib's allocators do */
    return file;
}
