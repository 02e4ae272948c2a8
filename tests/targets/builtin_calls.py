"""Calls of built-in functions at every kind of call site, and calls that only look like them.

Each function named for a case runs for a while. EXPECTED says what it spends that time calling.
"""
import gc
import json
import math
import re
import sys
import threading
import time

from steps import step

NUMBERS = [number * 7919 % 10007 for number in range(10000)]
PATTERN, TEXT = re.compile("(a|b)*c"), "ab" * 10000
EXPECTED = {}


def calls(*names):
    def note(function):
        EXPECTED[function.__name__] = sorted(names)
        return function
    return note


@calls("sorted")
def plain():
    sorted(NUMBERS)


@calls("sorted")
def keywords():
    sorted(NUMBERS, reverse=True)


@calls("max")
def unpacked():
    max(*NUMBERS, **{"key": None})


@calls("math.fsum")
def in_module():
    return [1, 2, math.fsum(NUMBERS if NUMBERS else ())]


@calls("re.Pattern.match")
def method():
    PATTERN.match(TEXT)


@calls("re.Pattern.match")
def local(match=PATTERN.match):
    match(TEXT)


@calls("set")
def a_type():
    set(NUMBERS)


@calls("dict.fromkeys")
def class_method():
    dict.fromkeys(NUMBERS)


@calls("sorted", "sum")
def nested():
    sum(sorted(NUMBERS[:2000]) * 10)


@calls("sorted")
def in_handler():
    for _ in "ab":
        try:
            with LOCK:
                raise KeyError
        except KeyError:
            first, *rest = 1, f"{1:3}", sorted(NUMBERS)
    return first, rest


def generate():
    yield 1, sorted(NUMBERS)


@calls("sorted")
def in_generator():
    for _ in generate():
        pass


@calls("sorted")
def sort_by_key():
    sorted(NUMBERS[:10], key=slow_key)


def slow_key(number):
    for _ in NUMBERS:
        pass
    return number


@calls("type")
def returns_a_type():
    for number in NUMBERS:
        type(number)


@calls("getattr")
def returns_a_method():
    for _ in NUMBERS:
        getattr(NUMBERS, "append")


def give(value):
    return value


class Made:
    pass


@calls()
def python_callees():
    for _ in NUMBERS:
        give(len)
        Made()


@calls()
def rebound_global():
    """The name is that of a built-in function, but the callee is not."""
    for _ in NUMBERS:
        min(len)


min = give
LOCK = threading.Lock()


def nap():
    time.sleep(0.1)


def cases():
    gc.disable()
    json.dump(EXPECTED, open("expected.json", "w"))
    step("ready")
    for name in EXPECTED:
        until = time.thread_time() + 0.04
        while time.thread_time() < until:
            globals()[name]()
    nap()
    step("done")


def with_numpy():
    global np, sin
    import numpy as np
    from numpy import sin
    matrix = np.ones((300, 300))
    step("ready")
    until = time.thread_time() + 0.3
    while time.thread_time() < until:
        np.dot(matrix, matrix)
        sin(matrix)
        matrix.cumsum()
    step("done")


globals()[sys.argv[1]]()
