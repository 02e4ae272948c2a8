/* Helpers for the file, pipe or terminal that -o names, shared by reports and timelines. */
#pragma once

#include <glib.h>
#include <unistd.h>

/* Whether the name ends in `suffix`, in any case, with or without ".gz" after it. */
gboolean es_destination_has_suffix(const char *path, const char *suffix);

/* The descriptor of standard output or standard error, if `path` is another name for it, such as
 * /dev/stdout; else -1. Others write there too, so it must be neither replaced nor emptied. */
int es_destination_standard_fd(const char *path);

/* The columns that text for `fd` should fit in: those of its terminal, or of the variable COLUMNS.
 * 0 if there is no limit. */
guint es_destination_width(int fd);

#define ES_STANDARD_OUTPUT "standard output"

/* Fails with the errno `code`. If the reader of ES_STANDARD_OUTPUT has left, as `head` does, the
 * error is one that ends the program without a message. */
gboolean es_destination_fail(const char *name, int code, const char *hint, GError **error);

/* Whether the disk has a block for `offset`, so that a full one shows before the run and not after
 * it. Sets errno if not. */
gboolean es_destination_has_room(int fd, off_t offset);

/* Under sudo, gives the file to the invoking user, or warns. */
void es_destination_hand_over(int fd, const char *name);
