"""Stacks that are hard to sample. Usage: shapes.py SHAPE [NUMBER...]"""
import ctypes
import gc
import json
import mmap
import os
import sys

from spin import spin
from steps import step


def make(name, file, seconds):
    scope = {"spin": spin}
    exec(compile(f"def {name}():\n    spin({seconds})\n", file, "exec"), scope)
    return scope.pop(name)


def reuse():
    """Each function is freed before the next is made, so they share a few addresses."""
    addresses = set()
    for number in range(100):
        function = make(f"made_{number:03}", f"file_{number:03}", 0.008)
        addresses.add(id(function.__code__))
        function()
        del function
        gc.collect(0)
    assert len(addresses) < 50, len(addresses)


def names():
    pairs = [("café", "a;b 'c' \"d\".py"), ("函数", "</script>\n.py"), ("𠀀", "\x1b[31m.py"),
             ("n" * 299 + "a", "long.py"), ("n" * 299 + "b", "long.py"),
             ("h" * 3000 + "z", "f" * 3000 + ".py")]
    with open("expected.json", "w") as out:
        json.dump(pairs + [("undecodable", "\\xff.py")], out)
    for name, file in pairs + [("undecodable", os.fsdecode(b"\xff.py"))]:
        make(name, file, 0.05)()
    step("done")


def descend(depth):
    if depth > 1:
        return descend(depth - 1)
    return spin(0.15)


def deep(depth):
    sys.setrecursionlimit(depth + 100)
    descend(depth)


def many(count):
    for function in [make(f"made_{number}", "many", 0.002) for number in range(count)]:
        function()


def absent():
    """Runs a function whose name is on a page of a file that this process has never touched."""
    name = "not_resident_" + "x" * 20
    with open("page", "w+b") as file:
        file.write(ctypes.string_at(id(name), sys.getsizeof(name)).ljust(mmap.PAGESIZE, b"\0"))
        file.flush()
        page = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    function = make("placeholder", "absent", 0.2)
    code = function.__code__
    words = (ctypes.c_uint64 * 20).from_address(id(code))
    for index, word in enumerate(words):
        if word in (id(code.co_name), id(code.co_qualname)):
            words[index] = ctypes.addressof(ctypes.c_char.from_buffer(page))
    function()
    step("done")
    os._exit(0)


def damaged():
    """Works below a frame whose caller is rubbish, then below one that is its own caller."""
    def victim(link):
        frame = sys._getframe()
        inner = ctypes.c_uint64.from_address(id(frame) + 24).value
        previous = ctypes.c_uint64.from_address(inner + 48)  # as in CPython 3.11
        saved, previous.value = previous.value, link or inner
        spin(0.1)
        previous.value = saved
    victim(0x10)
    victim(None)
    spin(0.1)


def subinterpreter():
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters
    spin(0.05)
    other = interpreters.create()
    interpreters.run_string(other, f"""if True:
        import sys
        sys.path.insert(0, {os.path.dirname(__file__)!r})
        from spin import spin
        def inside():
            spin(0.15)
        inside()""")
    interpreters.destroy(other)
    descend(1)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
