#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/signals.h"
#include "export/destination.h"
#include "export/gzip.h"
#include "export/text.h"
#include "recording/families.h"

struct EsOutput {
    const EsFormat *format;
    EsView view;
    const char *name; /* for messages */
    char *path;       /* where the draft goes when it is whole */
    char *draft;
    FILE *file;
    gboolean compress;
};

static gboolean cannot_write(const EsOutput *output, int code, GError **error)
{
    const char *hint = "choose a file that you may write with -o, or leave -o out";
    if (code == ENOENT)
        hint = "create the folder first, or choose another file with -o";
    else if (code == ENOSPC || code == EDQUOT)
        hint = "free some space, or choose a file on another disk with -o";
    else if (code == EPIPE)
        hint = "keep the reader of the pipe running, or write to a file with -o";
    return es_fail(error, hint, "cannot write %s: %s", output->name, g_strerror(code));
}

/* Returns a descriptor, or -1 with errno set. `older` is the file to be replaced, if any. */
static int open_draft(EsOutput *output, const struct stat *older)
{
    if (older && access(output->name, W_OK) != 0)
        return -1;
    output->path = older ? realpath(output->name, NULL) : g_strdup(output->name);
    if (!output->path)
        return -1;
    g_autofree char *folder = g_path_get_dirname(output->path);
    g_autofree char *draft = g_build_filename(folder, ".evalsnoop-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return -1;
    output->draft = g_steal_pointer(&draft);
    if (older)
        fchmod(fd, older->st_mode & 0777);
    es_destination_hand_over(fd, output->name);
    if (!es_destination_has_room(fd, 0)) {
        close(fd);
        errno = ENOSPC;
        return -1;
    }
    return fd;
}

static int open_path(EsOutput *output)
{
    int shared = es_destination_standard_fd(output->name);
    if (shared >= 0)
        return fcntl(shared, F_DUPFD_CLOEXEC, 0);
    struct stat older;
    if (stat(output->name, &older) != 0)
        return errno == ENOENT ? open_draft(output, NULL) : -1;
    if (S_ISREG(older.st_mode))
        return open_draft(output, &older);
    return open(output->name, O_WRONLY | O_CLOEXEC);
}

EsOutput *es_output_open(const char *verb, const EsView *view, GError **error)
{
    g_autoptr(EsOutput) output = g_new0(EsOutput, 1);
    output->view = *view;
    output->format = es_format_choose(view->options, verb, error);
    if (!output->format)
        return NULL;
    const char *path = es_options_text(view->options, "output");
    gboolean to_file = path && strcmp(path, "-") != 0;
    output->name = to_file ? path : "standard output";
    int fd = to_file ? open_path(output) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || !(output->file = fdopen(fd, "w"))) {
        cannot_write(output, errno, error);
        return NULL;
    }
    es_signals_watch_output(fd);
    output->compress =
        to_file && g_str_has_suffix(path, ".gz") && !(output->format->traits & ES_FORMAT_GZIPPED);
    if ((output->format->traits & ES_FORMAT_BINARY) && isatty(fd)) {
        es_set_error(error, ES_ERROR_USAGE, "write it to a file with -o, or to a pipe",
                     "%s is binary, and would garble the terminal", output->format->name);
        return NULL;
    }
    return g_steal_pointer(&output);
}

gboolean es_output_write(EsOutput *output, EsRecording *recording, GError **error)
{
    if (es_options_given(output->view.options, "base"))
        es_recording_fold_families(recording);
    if (output->format->check && !output->format->check(recording, error))
        return FALSE;
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is an error, and the draft is removed */
    /* Each report is a gzip member of its own, so the file is whole between intervals. */
    FILE *out = output->compress ? es_gzip_open(output->file) : output->file;
    output->format->write(recording, &output->view, out);
    if (output->compress)
        fclose(out);
    output->view.continued = TRUE;
    if (fflush(output->file) != 0 || ferror(output->file))
        return cannot_write(output, errno, error);
    if (output->draft) {
        if (fsync(fileno(output->file)) != 0 || rename(output->draft, output->path) != 0)
            return cannot_write(output, errno, error);
        g_clear_pointer(&output->draft, g_free);
    }
    if (output->path || output->format->write != es_write_text)
        es_print_loss(recording, "evalsnoop: warning: lost ", stderr);
    return TRUE;
}

void es_output_free(EsOutput *output)
{
    if (output->file) {
        es_signals_forget_output(fileno(output->file));
        fclose(output->file);
    }
    if (output->draft)
        unlink(output->draft);
    g_free(output->draft);
    g_free(output->path);
    g_free(output);
}
