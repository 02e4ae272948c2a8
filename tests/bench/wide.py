"""A stepped workload of many functions and threads. Usage: wide.py FUNCTIONS THREADS ORDER

A step makes CALLS calls, shared among the threads, which take turns. Each thread is DEPTH frames
deep, and waits for its turn inside one of the functions, as the threads of a server do.
"""
import os
import random
import signal
import sys
import threading
import types

from workloads import time_steps

CALLS = 200_000
DEPTH = 30


def template(number, wait=None):
    if wait:
        wait()
    return [number, number + 1000]


def make_function(number):
    code = template.__code__.replace(co_qualname=f"function{number}")
    return types.FunctionType(code, {}, None, template.__defaults__)


def serve(depth, home, share, turn, next_turn):
    if depth:
        serve(depth - 1, home, share, turn, next_turn)
    while True:
        home(0, turn.acquire)
        for function in share:
            function(1)
        next_turn.release()


def main(count, threads, order):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    signal.signal(signal.SIGTRAP, lambda *_: None)  # see stepped.py
    functions = [make_function(number) for number in range(count)]
    calls = functions * (CALLS // count)
    if order == "shuffled":
        random.Random(1).shuffle(calls)
    turns = [threading.Lock() for _ in range(threads + 1)]
    for turn in turns:
        turn.acquire()
    for i in range(threads):
        arguments = (DEPTH, functions[i % count], calls[i::threads], turns[i], turns[i + 1])
        threading.Thread(target=serve, args=arguments, daemon=True).start()
    time_steps(lambda: (turns[0].release(), turns[-1].acquire()))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
