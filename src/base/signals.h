/* SIGINT, SIGTERM and SIGHUP ask for tracing to stop, and the main loop sees to that.
 *
 * But the loop does not turn while a write waits for a reader that has stalled. So from the second
 * signal on, the handler itself gives the reader a second to make room, and otherwise ends the
 * process. The count alone would not do: timeout(1) sends its signal twice, and that must not cost
 * the report. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* From now on those signals, and SIGCHLD, wake GLib's main loop. A closed pipe and a file that is
 * too large become errors. `command` is the launched process, or 0. */
gboolean es_signals_catch(pid_t command, GError **error);

/* Names the descriptor that reports go to. A stalled standard error is only silenced. */
void es_signals_watch_output(int fd);
void es_signals_forget_output(int fd);

gboolean es_signals_ask_to_stop(void);

/* Sends the command the latest signal, once, unless the terminal sent it to the whole job. */
void es_signals_pass_on(void);

/* All has been written, so no signal ends the process any more. */
void es_signals_finish_output(void);
