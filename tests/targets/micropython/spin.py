"""As spin.py in the folder above. The CPU clock has steps of 1 ms, too long for a brief spell."""
from time import thread_time, time


def spin(seconds):
    now = thread_time if seconds > 0.001 else time
    until = now() + seconds
    while now() < until:
        for _ in range(2000):
            pass
