"""Says "got NAME" for each signal that it is sent, and lives on. SIGRTMAX ends it."""
import os
import signal
import sys

from steps import say

HEARD = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}

signal.pthread_sigmask(signal.SIG_BLOCK, HEARD)
if "apart" in sys.argv:
    os.setpgid(0, 0)
if "tells-parent" in sys.argv:
    os.kill(os.getppid(), signal.SIGUSR1)
say("ready", os.getpid())
while (info := signal.sigwaitinfo(HEARD)).si_signo != signal.SIGRTMAX:
    # si_status shares its place with the value that sigqueue() sends.
    value = [info.si_status] if info.si_code < 0 else []
    say("got", signal.Signals(info.si_signo).name.removeprefix("SIG"), *value)
say("got", "END")
