/* What signals do to evalsnoop itself while it traces. Passing them on is not done here.
 *
 * No signal that can be caught kills it. SIGINT, SIGTERM, SIGHUP and SIGQUIT ask the main loop to
 * stop tracing. So does any other fatal signal, unless evalsnoop has launched a command: then the
 * signal is meant for that command, and tracing goes on for as long as the command does. */
#pragma once

#include <glib.h>
#include <signal.h>

/* From now on signals, SIGCHLD among them, wake GLib's main loop. A closed pipe and a file that is
 * too large become errors. */
gboolean es_signals_catch(gboolean has_command, GError **error);

gboolean es_signals_ask_to_stop(void);

/* Whether this signal asks for tracing to stop, even when there is a command. */
gboolean es_signal_ends_tracing(int number);

gboolean es_signal_suspends(int number);

gboolean es_signal_was_caught(int number);

/* The latest signal that repeated a request to stop, such as a second Ctrl-C, or 0. Clears it. */
int es_signals_take_repeat(void);

/* Call this when the launched command has stopped. If we were just sent a suspending signal, we
 * stop too, so that our parent sees what it would have seen had it run the command itself. */
void es_signals_suspend_too(void);

/* Blocks all signals until the end of the scope, for work that must not be left half done. */
typedef sigset_t EsBlockedSignals;
EsBlockedSignals es_signals_block(void);
void es_signals_unblock(EsBlockedSignals *before);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsBlockedSignals, es_signals_unblock)
