"""As shapes.py in the folder above. Usage: shapes.py SHAPE [ARGUMENT...]"""
import _thread
import gc
import sys

import work
from family import join, start
from spin import spin


def make(name, file, seconds):
    scope = {"spin": spin}
    exec(compile(f"def {name}():\n    spin({seconds})\n", file, "exec"), scope)
    return scope.pop(name)


def reuse():
    addresses = set()
    for number in range(100):
        function = make(f"made_{number:03}", f"file_{number:03}", 0.008)
        addresses.add(id(function))
        function()
        del function
        gc.collect()
    assert len(addresses) < 50, len(addresses)


def names(undecodable):
    """A name can have 255 bytes at most, and only an argument can be invalid UTF-8."""
    for name in ("café", "日本語", "snake🐍", "x" * 254 + "a", "x" * 254 + "b"):
        make(name, "names", 0.02)()
    for file in ("semi;colon", "\"quo'tes\"", "</script>", "new\nline", "\x1b[2Jclear",
                 undecodable):
        make("in_odd_file", file, 0.02)()


def descend(depth):
    return descend(depth - 1) if depth > 1 else spin(0.15)


def deep(*depths):
    """The main thread's stack is too small."""
    _thread.stack_size(64 << 20)
    join(start(lambda: ([descend(depth) for depth in depths], work.rounds(5))))


def many(count):
    for function in [make(f"made_{number}", "many", 0.002) for number in range(count)]:
        function()


globals()[sys.argv[1]](*[int(word) if word.isdigit() else word for word in sys.argv[2:]])
