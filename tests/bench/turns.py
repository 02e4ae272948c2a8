"""Runs a loop for as many turns as each line of input says, and prints the nanoseconds.

A signal that does nothing marks the ends of each run, for a debugger. raise_signal() would drop the
GIL, and so could bring a flush into the run.
"""
import os
import signal
import sys
from itertools import repeat
from time import perf_counter_ns


def make():
    return object()


def work(turns):
    for _ in repeat(None, turns):
        made = make()
        same = made is not None
        other = not same
    return other


print(flush=True)
for line in sys.stdin:
    turns = int(line)
    began = perf_counter_ns()
    os.kill(os.getpid(), signal.SIGWINCH)
    work(turns)
    os.kill(os.getpid(), signal.SIGWINCH)
    print(perf_counter_ns() - began, flush=True)
