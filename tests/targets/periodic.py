"""Ten jobs that each have a fixed tenth of every cycle. Usage: periodic.py CYCLE_NS CPU_SECONDS"""
import os
import sys
import time

CYCLE = int(sys.argv[1])


def due():
    return time.monotonic_ns() % CYCLE * 10 // CYCLE


for number in range(10):
    exec(f"def job{number}():\n    while due() == {number}: pass")
JOBS = [globals()[f"job{number}"] for number in range(10)]

# Each CPU's timer has a phase of its own.
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
while time.thread_time() < float(sys.argv[2]):
    JOBS[due()]()
