"""Work that lasts for a given CPU time, however busy the machine is."""
from time import thread_time


def spin(seconds):
    until = thread_time() + seconds
    while thread_time() < until:
        for _ in range(2000):
            pass
