#include "export/streams/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/destination.h"
#include "export/gzip.h"

static gboolean fail(const char *name, int code, GError **error)
{
    const char *hint = code == ENOSPC || code == EDQUOT || code == EFBIG
                           ? "free some space, or trace less with -f or --slower-than"
                           : "name a file that you may write, in a folder that exists, with -o";
    return es_destination_fail(name, code, hint, error);
}

EsStream *es_stream_adopt(int fd, const char *name)
{
    EsStream *stream = g_new(EsStream, 1);
    *stream = (EsStream){g_string_new(NULL), g_strdup(name), fdopen(fd, "w")};
    if (!stream->file)
        g_error("out of memory");
    setbuf(stream->file, NULL);
    return stream;
}

EsStream *es_stream_open(const char *path, GError **error)
{
    gboolean is_named = path && strcmp(path, "-") != 0;
    const char *name = is_named ? path : ES_STANDARD_OUTPUT;
    int shared = is_named ? es_destination_standard_fd(path) : STDOUT_FILENO;
    int fd = shared >= 0 ? fcntl(shared, F_DUPFD_CLOEXEC, 0)
                         : open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    gboolean created = shared < 0 && fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(name, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        fail(name, errno, error);
        return NULL;
    }
    EsStream *stream = es_stream_adopt(fd, name);
    struct stat status;
    stream->is_ours = shared < 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    stream->replace = stream->is_ours;
    stream->created = created;
    /* Room is needed past the end, since an older file keeps its blocks until the first write. */
    if (stream->is_ours && !es_destination_has_room(fd, status.st_size + status.st_blksize)) {
        fail(name, errno, error);
        es_stream_free(stream);
        return NULL;
    }
    if ((stream->spool = es_spool_for(fd))) {
        fclose(stream->file);
        stream->file = es_spool_open(stream->spool);
        setbuf(stream->file, NULL);
    }
    if (g_str_has_suffix(name, ".gz"))
        stream->gzip = es_gzip_open(stream->file);
    return stream;
}

static void take_over(EsStream *stream)
{
    if (ftruncate(fileno(stream->file), 0) != 0)
        stream->failure = errno;
    else
        es_destination_hand_over(fileno(stream->file), stream->name);
    stream->replace = stream->created = FALSE;
}

static void note_failure(EsStream *stream)
{
    if (!stream->failure && ferror(stream->file))
        stream->failure = errno ? errno : EIO;
}

void es_stream_flush(EsStream *stream)
{
    if (!stream->text->len)
        return;
    if (stream->replace)
        take_over(stream);
    if (!stream->failure)
        fwrite(stream->text->str, 1, stream->text->len, stream->gzip ? stream->gzip : stream->file);
    note_failure(stream);
    g_string_truncate(stream->text, 0);
}

gboolean es_stream_check(const EsStream *stream, GError **error)
{
    int code = stream->failure ? stream->failure : es_spool_failure(stream->spool);
    return !code || fail(stream->name, code, error);
}

gboolean es_stream_finish(EsStream *stream, GError **error)
{
    es_stream_flush(stream);
    g_clear_pointer(&stream->gzip, fclose);
    note_failure(stream);
    return es_stream_check(stream, error);
}

void es_stream_free(EsStream *stream)
{
    /* Closing a compressor writes its trailer. The descriptor is closed first if nothing was
     * written, so that an older file stays as it is. */
    if (stream->replace)
        close(fileno(stream->file));
    g_clear_pointer(&stream->gzip, fclose);
    fclose(stream->file);
    if (stream->created)
        unlink(stream->name);
    g_string_free(stream->text, TRUE);
    g_free(stream->name);
    g_free(stream);
}
