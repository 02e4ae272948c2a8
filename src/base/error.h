/* Errors travel up as GErrors and are printed once, usually by main(). Most carry a remedy. */
#pragma once

#include <glib.h>

#define ES_ERROR (g_quark_from_static_string("evalsnoop"))

/* The codes are also the exit statuses. */
typedef enum {
    ES_ERROR_FAILED = 1,
    ES_ERROR_USAGE = 2,
    ES_ERROR_CANNOT_RUN = 126,
    ES_ERROR_NO_COMMAND = 127,
    ES_ERROR_NO_READER = 141, /* the output was closed; silent, like a death by SIGPIPE */
} EsErrorCode;

enum {
    ES_SIGNALLED_STATUS = 128, /* plus the signal's number, as in a shell */
};

/* Sets `error`. `hint` may be NULL. */
void es_set_error(GError **error, EsErrorCode code, const char *hint, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* These set `error` and evaluate to FALSE, so that a function can `return es_fail(...)`. */
#define es_fail(error, hint, ...) (es_set_error(error, ES_ERROR_FAILED, hint, __VA_ARGS__), FALSE)
#define es_misuse(error, hint, ...) (es_set_error(error, ES_ERROR_USAGE, hint, __VA_ARGS__), FALSE)

/* Gives an error a hint, unless it has one, and returns FALSE. This is for a caller that knows a
 * remedy which the function that failed cannot, such as the flag to leave out. */
gboolean es_add_hint(GError **error, const char *hint);

/* When a hint that begins with this is shown, the command line that was set here follows it. That
 * may be NULL, and is taken over. */
#define ES_SUDO_HINT "run evalsnoop with sudo"
void es_set_sudo_command(char *command);

/* The message and the hint, as the user is to see them. */
char *es_error_text(const GError *error);

/* Prints "evalsnoop: ..." on standard error, with control characters made harmless. */
void es_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error and its hint after `prefix`, such as "warning: ". */
void es_say_error(const char *prefix, const GError *error);
