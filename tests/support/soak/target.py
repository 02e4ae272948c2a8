"""The process that lives through the whole soak: targets/endurance.py.

Its size is taken at rest, once malloc() has given back what is free. It gets only one arena of
malloc(), since the top of any other is never given back. Otherwise it would grow in steps of
415 kB, traced or not: that is CPython's table of interned strings, which new code has it build anew
now and then, each time in the arena of whichever thread is running.
"""
import contextlib
import os
import signal
import sys
import time

from common import TESTS, Program, eventually, make_environment, output, require, resident_kb

ALLOWED_GROWTH_KB = 768  # Python's own pools and tables grow by less


def find_arming(pid):
    state = output(sys.executable, TESTS / "support/armed.py", str(pid)).strip()
    return state != "semaphores=0 hooks=off" and f"PID {pid} is left with {state}"


class Target(Program):
    def __init__(self, evalsnoop, python, folder, seed):
        make_environment(evalsnoop, python, folder)
        super().__init__("the target",
                         [folder / "bin/python3", "-B", TESTS / "targets/endurance.py", str(seed)],
                         env={**os.environ, "MALLOC_ARENA_MAX": "1"})
        self.scope = ["-p", str(self.pid)]
        self.sizes = []

    def work(self, rounds):
        self.ask(rounds)

    def pause(self, seconds):
        os.killpg(self.pid, signal.SIGSTOP)
        time.sleep(seconds)
        os.killpg(self.pid, signal.SIGCONT)

    def check(self):
        """Returns a line of figures."""
        for pid in [self.pid, *self.ask("pulse")]:
            eventually(lambda: find_arming(pid))
        self.ask("rest")
        self.sizes.append(resident_kb(self.pid))
        self.ask("resume")
        return f"target {self.sizes[-1]:,} kB"

    def conclude(self):
        growth = self.sizes[-1] - self.sizes[0]
        require(growth < ALLOWED_GROWTH_KB, f"the target grew by {growth} kB")
        return f"the target grew by {growth} kB"

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
