/* What signals do to evalsnoop itself while it traces. session/relay.h passes them to a command.
 *
 * No signal that can be caught kills it. SIGINT, SIGTERM, SIGHUP and SIGQUIT ask for tracing to
 * stop, and the main loop sees to that. So do the others that would kill it, unless there is a
 * command: then they are that command's business, and tracing goes on for as long as it does. */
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

/* Whether this signal has been caught so far. */
gboolean es_signal_was_caught(int number);

/* The latest signal that asked for a stop when another already had, or 0. It is told once. */
int es_signals_take_repeat(void);

/* Call this when the command is found suspended. If we were just sent a signal that suspends, we
 * follow it, so that our parent sees what it would have seen of the command. */
void es_signals_suspend_too(void);

/* Holds back all signals until the end of the scope, for work that must not be left half done. */
typedef sigset_t EsHeldSignals;
EsHeldSignals es_signals_hold(void);
void es_signals_release(EsHeldSignals *before);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EsHeldSignals, es_signals_release)
