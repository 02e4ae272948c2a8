"""Every kind of control flow, and some library code. With "settrace", prints its line events."""
import ast
import asyncio
import collections
import contextlib
import difflib
import functools
import json
import re
import sys

from steps import step


def decorate(function):
    @functools.wraps(function)
    def wrapper():
        return function()
    return wrapper


@decorate
def never_decorated():
    return "never: decorated"


class Unused:
    def method(self):
        return "never: method"

    @property
    def attribute(self):
        return "never: property"

    @staticmethod
    @functools.cache
    def cached():
        return "never: cached"


def evens(limit):
    for number in range(limit):
        if number % 2:
            continue
        yield number
    yield from (0,)


async def ticks():
    for number in range(3):
        await asyncio.sleep(0)
        yield number


async def count_ticks():
    async for tick in ticks():
        if tick == 5: break  # noqa: E701
    async with contextlib.AsyncExitStack():
        return [tick async for tick in ticks()]


def flow(number):
    text, items = "", []
    while number > 0: number -= 7  # noqa: E701
    for item in evens(6):
        text = (
            text + "x")
        items.append(
            item)
    else:
        squares = [item * item
                   for item in items if item]
    try:
        with contextlib.suppress(KeyError):
            {}[number]
        1 / (number + 3)
    except ZeroDivisionError:
        return None
    finally:
        del items
    if not squares:
        return "never: branch"
    return matching(squares, number) and text


def matching(*_):
    pass


if sys.version_info >= (3, 10):
    exec(compile("""def matching(squares, number):
    match squares:
        case []:
            return 0
        case [first, *_] if first and number:
            return 1""", "matching.py", "exec"))


def same(value):
    return value


# In 3.10 these two share one object for their bytecode.
def twin(function):
    result = function(bool)
    return result


def other_twin(function):
    result = function(bool)
    return result


def tangled(number):
    """Lines that are entered in the middle: after a call, and by an exception."""
    chosen = same(1) if number % 2 else same(2)
    chosen = same(0) or same(1); [same(item) for item in (0, 1) if same(item)]  # noqa: E702
    with contextlib.suppress(ValueError), contextlib.nullcontext():
        try:
            try: int("x")  # noqa: E701
            finally:
                same(chosen)
        except KeyError: pass  # noqa: E701


def fused(number, other=3):
    """Neighbours that a specialisation joins, on different lines."""
    first = number
    second = max(first,
                 other)
    while (first > 0 and
           second < 9):
        first -= 100
    if (first and
            second == 3): second = 4  # noqa: E127, E701
    return [n for n in (first, second) if n > 3]


def program():
    for number in range(500):
        flow(number)
        fused(number)
        tangled(number)
        other_twin(twin)
    loop = count_ticks()
    with contextlib.suppress(StopIteration):
        while True:
            loop.send(None)
    for sends in range(1, 7):
        loop = count_ticks()
        with contextlib.suppress(KeyError):
            for _ in range(sends):
                loop.send(None)
            loop.throw(KeyError)
    ast.unparse(ast.parse(SOURCE))
    difflib.SequenceMatcher(None, SOURCE[:900], SOURCE[300:1200]).ratio()
    re.purge()
    re.compile(r"(?P<a>x+|[^y-z]{2,})(?=(\d|\s)*)$")


def traced():
    counts = collections.Counter()

    def tracer(frame, event, argument):
        if event == "line":
            counts[f"{frame.f_code.co_filename}:{frame.f_lineno}"] += 1
        return tracer
    sys.settrace(tracer)
    program()
    sys.settrace(None)
    return counts


with open(__file__, encoding="utf-8") as source:
    SOURCE = source.read()
# The first run fills the caches. It also specialises the code, which can hide lines from settrace.
if sys.argv[1:] == ["settrace"]:
    traced()
    print(json.dumps(traced()))
else:
    program()
    step("ready")
    program()
    step("done")
