"""What no opcode shows, and what one shows twice: a program for each argument."""
import contextlib
import gc
import os
import sys
import threading
import time
import types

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


def delegate(generator):
    yield from generator


@types.coroutine
def pause():
    yield


async def awaited():
    await pause()


async def awaiting(coroutine):
    await coroutine


async def streamed():
    yield


def begun(iterable):
    next(iterable, None)
    return iterable


def closed_indirectly():
    """Ends 40 calls of held(), 20 of awaited() and 20 of streamed(), and keeps their objects."""
    kept = []

    def keep(generator):
        kept.append(generator)
        return generator

    def stream():
        begun(keep(streamed()).__anext__().__await__())
        return kept[-1]

    for _ in range(10):
        begun(delegate(delegate(keep(held())))).close()
        begun(delegate(keep(held())))
        with contextlib.suppress(KeyError):
            begun(delegate(keep(held()))).throw(KeyError())
        with contextlib.suppress(RuntimeError):  # from 3.13, a suspended frame cannot be cleared
            begun(keep(held())).gi_frame.clear()
        if sys.version_info >= (3, 13):
            kept[-1].close()
        begun(keep(awaited()).__await__()).close()
        begun(awaiting(keep(awaited())).__await__()).close()
        begun(stream().aclose().__await__())
        with contextlib.suppress(KeyError):
            stream().athrow(KeyError()).send(None)
    os._exit(0)


class Instrumenting:
    error = AttributeError()

    @property
    def failing(self):
        sys.setprofile(None if sys.getprofile() else slice)
        raise self.error


def instrumented_and_repeated():
    """C code calls a function again, at the same address, with no event since it raised."""
    any(map(hasattr, [Instrumenting()] * 100, ["failing"] * 100))


def endless(began):
    began[0] += 1
    endless(began)


def overflowing():
    began = [0]
    for _ in range(10):
        with contextlib.suppress(RecursionError):
            endless(began)
    print(*began)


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
    gc.collect()  # freeing a class makes an int, and start-up decides when that would happen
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
