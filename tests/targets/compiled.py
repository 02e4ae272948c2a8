"""A loop that the JIT compiles, and then a stretch that it cannot."""
import time


def mix(total, i):
    a = total * 31
    b = a + i
    return b % 1000003


def run():
    total, until = 0, time.thread_time() + 0.5
    while time.thread_time() < until:
        for i in range(200_000):
            total = mix(total, i)
    return sum(range(10_000_000))  # not in a loop


run()
