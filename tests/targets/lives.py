"""Usage: lives.py CASE. Objects end in unusual ways, and kept.json says how many are left."""
import contextvars
import ctypes
import json
import sys
import threading
import types

from outsider_import import import_outsider
from steps import step

KEPT = []


class Link:
    def __init__(self, rest=None):
        self.rest = rest


class Other(Link):
    pass


class Mortal(Link):
    def __del__(self):
        pass


def context_of(rest, variable=contextvars.ContextVar("rest")):
    context = contextvars.Context()
    context.run(variable.set, rest)
    return context


def chains():
    """From 3.14 the trashcan steps in only when the stack is nearly full, so it is a small one."""
    links = [Link, Mortal, slice, context_of, lambda rest: [rest], lambda rest: (rest,),
             lambda rest: {0: rest}, lambda rest: iter([rest]), lambda rest: iter((rest,)),
             lambda rest: types.MethodType(print, [rest]), lambda rest: [rest].append]

    def make_and_drop():
        start.acquire()
        heads = []
        for link in links * 4:
            head = None
            for _ in range(5000):
                head = link([head] if link is slice else head)
            heads.append(head)
        del head, heads
        KEPT.extend(Link() for _ in range(100))
        finished.release()
        start.acquire()

    def run():
        start.release()
        finished.acquire()

    start, finished = threading.Lock(), threading.Lock()
    start.acquire(), finished.acquire()
    threading.stack_size(256 << 10 if sys.version_info >= (3, 14) else 16 << 20)
    threading.Thread(target=make_and_drop, daemon=True).start()
    gone = ("Mortal slice Context list tuple dict list_iterator tuple_iterator method "
            "builtin_function_or_method")
    return run, {"Link": 100, **dict.fromkeys(gone.split(), 0)}


def changes():
    async def ticks():
        yield

    def run():
        sys.set_asyncgen_hooks(finalizer=KEPT.append)
        for number in range(300):
            ticking = ticks()
            if number % 3 == 0:  # only one that has started is revived
                next(ticking.asend(None), None)
            link = Link()
            link.__class__ = Other
            made = tuple(n for n in range(30 + number)), b"%300d" % number, "%300d" % number
            if number % 2:
                KEPT.extend([link, *made])

    return run, {"async_generator": 100, "Link": 0, "Other": 150, "tuple": 150, "bytes": 150,
                 "str": 150}


def other_tracer(library=None):
    trace = ctypes.PyDLL(library or import_outsider()).trace
    trace(False)

    def run():
        for is_on in [True, False] * 10:
            numbers = [float(number) for number in range(20)]
            trace(is_on)
            del numbers
            KEPT.append(Link())
        assert trace(False) >= 10 * 20

    return run, {"float": 0, "Link": 20}


def unseen_tracer():
    """The library is not imported, so nothing tells of it."""
    return other_tracer("./outsider.so")


case, kept = globals()[sys.argv[1]]()
with open("kept.json", "w") as file:
    json.dump(kept, file)
step("ready")
case()
step("done")
