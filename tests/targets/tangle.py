"""Works at the bottom of a stack with many kinds of frame, and writes traceback's view of it."""
import asyncio
import functools
import json
import sys

from spin import spin


def bottom(_):
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        frames.append([getattr(code, "co_qualname", code.co_name), code.co_filename,
                       frame.f_lineno])
        frame = frame.f_back
    with open("expected.json", "w") as out:
        json.dump(frames[::-1], out)
    spin(0.15)


def decorated(function):
    @functools.wraps(function)
    def wrapper():
        return function()
    return wrapper


class Outer:
    class Inner:
        def __init__(self):
            self.value = self.computed

        @property
        def computed(self):
            return [sorted([1],
                           key=bottom)
                    for _ in range(1)]


def generator():
    yield 1
    try:
        raise ValueError
    except ValueError:
        yield Outer.Inner()


@decorated
def consume():
    return list(item for item in generator())


async def inner():
    await asyncio.sleep(0)
    (lambda: consume())()


async def outer():
    await inner()


asyncio.run(outer())
