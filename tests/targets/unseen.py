"""What no opcode shows, and what one shows twice: a program for each argument."""
import sys
import threading
import time

import work
from steps import step


class Missing:
    def __getattr__(self, name):
        raise AttributeError(name)


def swallowed():
    """C code takes the exception, and for a while no call, handler or GIL release follows."""
    for _ in range(5):
        hasattr(Missing(), "absent")
        end = time.monotonic() + 0.05
        while time.monotonic() < end:
            pass


def reraised():
    """One traceback of 300,000 entries, which is freed at once."""
    error = KeyError()
    for _ in range(300000):
        try:
            raise error
        except KeyError:
            pass
    error.__traceback__ = None
    work.rounds(7)


def passed_round():
    for _ in range(4):
        yield


def across_threads():
    for _ in range(50):
        generator = passed_round()
        for _ in range(5):
            thread = threading.Thread(target=next, args=(generator, None))
            thread.start()
            thread.join()


def held():
    yield


def closed_and_kept():
    generator = held()
    next(generator)
    generator.close()
    time.sleep(0.3)
    step("done")


def waiting(hub):
    hub.switch()


def doomed(hub):
    waiting(hub)


def killed_greenlets():
    from greenlet import getcurrent, greenlet
    others = [greenlet(doomed) for _ in range(30)]
    for other in others:
        other.switch(getcurrent())
    for other in others:
        other.throw()


def countdown(number):
    if number:
        return countdown(number - 1)


def same_place():
    """Each RETURN_VALUE follows one at the same address."""
    step("ready")
    for _ in range(int(sys.argv[2])):
        countdown(100)
    step("done")


def mixed():
    """Deterministic, and full of instructions that specialise, miss and specialise again."""
    import difflib
    import fractions
    import json
    import re

    class Slotted:
        __slots__ = ("real",)

        def __init__(self):
            self.real = 1

    values = [1, 2.5, fractions.Fraction(1, 3), Slotted(), 3j, True]
    step("ready")
    for number in range(20000):
        value = values[number // 100 % len(values)].real
        value * value < 2 and str(value).upper()
        tuple(n for n in range(number % 5))
    for number in range(200):
        re.compile(f"(a|b{number})+[c-f]*").match("ab")
        difflib.SequenceMatcher(None, "abcd" * 9, f"bc{number}d" * 9).ratio()
        json.loads(json.dumps({"key": [number]}, indent=1))
    step("done")


def tracemalloc_first():
    import tracemalloc
    tracemalloc.start()
    step("ready")
    for action in (tracemalloc.stop, tracemalloc.start, tracemalloc.stop, bool):
        for _ in range(100):
            bytes(70000), work.Widget()
        action()
    step("done")


def unhooked():
    """The test module hooks the allocator first, and later restores what it had found."""
    import _testcapi
    _testcapi.set_nomemory(1 << 30)
    step("ready")
    _testcapi.remove_mem_hooks()
    work.rounds(200000)
    step("done")


globals()[sys.argv[1]]()
