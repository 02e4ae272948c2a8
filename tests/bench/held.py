"""A workload of workloads.py, timed for bench_profile.py. Usage: held.py NAME

A sample is taken in an interrupt, which some kernels leave out of a process's CPU time. So this
counts all of the time in which it was not waiting for a CPU. That includes any time for which a
profiler has stopped it.
"""
import os
import sys
import time

from workloads import WORKLOADS, time_steps

SCHEDULING = os.open("/proc/thread-self/schedstat", os.O_RDONLY)


def clock():
    return (time.perf_counter_ns() - int(os.pread(SCHEDULING, 100, 0).split()[1])) / 1e9


time_steps(WORKLOADS[sys.argv[1]](), clock)
