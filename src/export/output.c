#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/memory.h"
#include "base/signals.h"
#include "export/destination.h"
#include "export/graph/fold.h"
#include "export/gzip.h"
#include "export/notes.h"
#include "recording/merge.h"
#include "recording/narrow.h"
#include "recording/weight.h"

struct EsOutput {
    EsView view;
    const char *name; /* for messages */
    char *path;       /* the regular file that the draft will replace, or NULL */
    int mode;         /* of the older file at that path, or -1 */
    FILE *file;       /* with a `path`, NULL until the first report */
    EsSpool *spool;
    gboolean compress;
    EsRecording *sum; /* of all intervals so far, under ES_FORMAT_SUMS */
    gboolean was_refused;
};

static gboolean cannot_write(const EsOutput *output, int code, GError **error)
{
    const char *hint = "choose a file that you may write with -o, or leave -o out";
    if (code == ENOENT)
        hint = "create the folder first, or choose another file with -o";
    else if (code == ENOSPC || code == EDQUOT)
        hint = "free some space, or choose a file on another disk with -o";
    return es_destination_fail(output->name, code, hint, error);
}

/* Returns a descriptor, or -1 with errno set. Callers block signals for as long as the draft
 * exists, so that a signal cannot leave it behind. */
static int open_draft(const EsOutput *output, char **draft)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    *draft = g_build_filename(folder, ".evalsnoop-XXXXXX", NULL);
    return g_mkstemp_full(*draft, O_WRONLY | O_CLOEXEC, 0666);
}

/* Checks that a draft can be made, and removes it. `older` is the file to be replaced, if any. */
static gboolean prepare_file(EsOutput *output, const struct stat *older, GError **error)
{
    output->mode = older ? (int)(older->st_mode & 0777) : -1;
    if ((older && access(output->name, W_OK) != 0) ||
        !(output->path = older ? realpath(output->name, NULL) : g_strdup(output->name)))
        return cannot_write(output, errno, error);
    g_auto(EsBlockedSignals) held G_GNUC_UNUSED = es_signals_block();
    g_autofree char *draft = NULL;
    g_auto(EsFd) fd = open_draft(output, &draft);
    if (fd < 0)
        return cannot_write(output, errno, error);
    unlink(draft);
    return es_destination_has_room(fd, 0) || cannot_write(output, ENOSPC, error);
}

/* Makes `fd` the output. If it is -1, this fails with the errno of the call that returned it. */
static gboolean adopt(EsOutput *output, int fd, GError **error)
{
    return (fd >= 0 && (output->file = fdopen(fd, "w"))) || cannot_write(output, errno, error);
}

static gboolean open_destination(EsOutput *output, gboolean is_named, GError **error)
{
    int shared = is_named ? es_destination_standard_fd(output->name) : STDOUT_FILENO;
    if (shared >= 0)
        return adopt(output, fcntl(shared, F_DUPFD_CLOEXEC, 0), error);
    struct stat older;
    if (stat(output->name, &older) != 0)
        return errno == ENOENT ? prepare_file(output, NULL, error)
                               : cannot_write(output, errno, error);
    if (S_ISREG(older.st_mode))
        return prepare_file(output, &older, error);
    return adopt(output, open(output->name, O_WRONLY | O_CLOEXEC), error);
}

EsOutput *es_output_open(const EsView *view, GError **error)
{
    g_autoptr(EsOutput) output = g_new0(EsOutput, 1);
    output->view = *view;
    const char *path = view->output;
    gboolean to_file = path && strcmp(path, "-") != 0;
    output->name = to_file ? path : ES_STANDARD_OUTPUT;
    if (!open_destination(output, to_file, error))
        return NULL;
    output->view.width = output->file ? es_destination_width(fileno(output->file)) : 0;
    output->compress = to_file && g_str_has_suffix(path, ".gz") &&
                       !(output->view.format->traits & ES_FORMAT_GZIPPED);
    if ((output->view.format->traits & ES_FORMAT_BINARY) && output->file &&
        isatty(fileno(output->file))) {
        es_set_error(error, ES_ERROR_USAGE, "write it to a file with -o, or to a pipe",
                     "%s is binary, and would garble the terminal", output->view.format->name);
        return NULL;
    }
    return g_steal_pointer(&output);
}

EsSpool *es_output_spool(EsOutput *output)
{
    if (output->file && (output->spool = es_spool_for(fileno(output->file)))) {
        fclose(output->file);
        output->file = es_spool_open(output->spool);
    }
    return output->spool;
}

gboolean es_output_check(const EsOutput *output, GError **error)
{
    int code = es_spool_failure(output->spool);
    return !code || cannot_write(output, code, error);
}

static gboolean append(EsOutput *output, const EsRecording *recording, GError **error)
{
    /* Each report is a gzip member of its own, so the file is whole between intervals. */
    FILE *out = output->compress ? es_gzip_open(output->file) : output->file;
    EsView view = es_view_for(&output->view, recording);
    view.format->write(recording, &view, out);
    if (output->compress)
        fclose(out);
    output->view.continued = TRUE;
    if (fflush(output->file) != 0 || ferror(output->file))
        return cannot_write(output, errno, error);
    return es_output_check(output, error);
}

static gboolean create(EsOutput *output, const EsRecording *recording, GError **error)
{
    g_auto(EsBlockedSignals) held G_GNUC_UNUSED = es_signals_block();
    g_autofree char *draft = NULL;
    int fd = open_draft(output, &draft);
    if (fd < 0)
        return cannot_write(output, errno, error);
    es_unlink_if_out_of_memory(draft);
    if (output->mode >= 0)
        fchmod(fd, output->mode);
    es_destination_hand_over(fd, output->name);
    gboolean is_whole = adopt(output, fd, error) && append(output, recording, error) &&
                        ((fsync(fd) == 0 && rename(draft, output->path) == 0) ||
                         cannot_write(output, errno, error));
    if (!is_whole)
        unlink(draft);
    es_unlink_if_out_of_memory(NULL);
    return is_whole;
}

/* An interval that the format cannot hold does not end the run. The file that earlier intervals
 * wrote is removed, since it may no longer be true. */
static gboolean skip_interval(EsOutput *output, const GError *refusal)
{
    if (!output->was_refused)
        es_say_error("warning: ", refusal);
    output->was_refused = TRUE;
    if (output->path && output->view.continued)
        unlink(output->path);
    return TRUE;
}

static gboolean write_report(EsOutput *output, const EsRecording *recording, GError **error)
{
    gboolean repeats = output->view.is_repeated;
    if (repeats && output->path && output->view.format->traits & ES_FORMAT_SUMS) {
        if (!output->sum)
            output->sum = es_recording_new(recording->contents);
        es_recording_merge(output->sum, recording, G_MAXUINT);
        recording = output->sum;
        g_clear_pointer(&output->file, fclose);
    }
    g_autoptr(GError) refusal = NULL;
    if (output->view.format->check &&
        !output->view.format->check(recording, repeats ? &refusal : error))
        return repeats && skip_interval(output, refusal);
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is an error, and the draft is removed */
    return (output->file ? append : create)(output, recording, error);
}

static void prepare(gpointer data, gpointer view)
{
    EsRecording *recording = data;
    const void *config = es_view_for(view, recording).config;
    if (config && recording->contents->presenter->prepare)
        recording->contents->presenter->prepare(recording, config);
    if (!(((const EsView *)view)->format->traits & ES_FORMAT_KEEPS_FRAMES))
        es_recording_fold(recording, view);
    g_ptr_array_foreach(recording->parts, prepare, view);
}

/* A table that narrowing left out must not be shown as one that has no rows. */
static gboolean check_remains(const EsRecording *recording, const EsView *view, GError **error)
{
    const char *missing = NULL;
    for (guint i = 0; i < recording->tables->len; i++) {
        const EsSchema *schema = es_table_schema(recording->tables->pdata[i]);
        if ((view->table && strcmp(view->table, schema->name) != 0) ||
            (view->weight && !es_weight_find(schema, view->weight, NULL)) ||
            (view->format->shows && !view->format->shows(schema)))
            continue;
        if (!es_is_left_out(recording, schema))
            return TRUE;
        missing = missing ? missing : schema->name;
    }
    return !missing || es_misuse(error, "show it from the whole recording, without -f",
                                 "the table %s names no functions, so -f leaves it out", missing);
}

gboolean es_output_write(EsOutput *output, EsRecording *recording, GError **error)
{
    prepare(recording, &output->view);
    if (output->view.narrows)
        es_recording_narrow(recording, output->view.functions);
    if (!check_remains(recording, &output->view, error) || !write_report(output, recording, error))
        return FALSE;
    if (output->path || output->view.format != &es_text_format)
        es_print_loss(recording, "evalsnoop: warning: lost ", stderr);
    /* The formats that can hold parts have the note in them. */
    if (!(output->view.format->traits & ES_FORMAT_HOLDS_PARTS) && es_recording_note(recording))
        es_say("note: %s", es_recording_note(recording));
    g_autofree char *narrowing = es_narrowing_text(recording);
    if (output->view.format != &es_text_format &&
        json_object_get(recording->settings, ES_SETTING_LEFT_OUT) && narrowing)
        es_say("note: %s", narrowing);
    return TRUE;
}

void es_output_free(EsOutput *output)
{
    g_clear_pointer(&output->file, fclose);
    g_clear_pointer(&output->sum, es_recording_free);
    g_free(output->path);
    g_free(output);
}
